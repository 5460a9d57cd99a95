# Turns a Droid session into messages that `ahe analyze` reads.
select(.type == "message") | .message + {timestamp}

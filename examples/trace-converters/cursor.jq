# Turns a Cursor transcript into messages that `ahe analyze` reads.
select(.role) | {role, content: .message.content}

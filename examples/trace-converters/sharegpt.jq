# Turns ShareGPT conversations into messages that `ahe analyze` reads.
[.] | flatten[] | [.conversations[] | {content: .value,
  role: ({human: "user", gpt: "assistant"}[.from] // .from)}]

# Turns a pi session into messages that `ahe analyze` reads.
select(.type == "message").message | select(.content) | {
  role: (.role | sub("toolResult"; "tool")), model, timestamp,
  tool_call_id: .toolCallId, is_error: .isError,
  content: (.content | if type == "array" then map(if .type == "toolCall"
    then {type: "tool_use", id, name, input: .arguments} else . end) else . end),
  usage: (.usage | if . then {prompt_tokens: (.input + .cacheRead + .cacheWrite),
    cached_tokens: .cacheRead, completion_tokens: .output, cost_usd: .cost.total} else . end)
}

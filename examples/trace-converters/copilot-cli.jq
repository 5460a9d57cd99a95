# Turns a Copilot CLI session into messages that `ahe analyze` reads.
{"user.message": "user", "assistant.message": "assistant", "tool.execution_complete": "tool"}[.type] as $role
| select($role) | {role: $role, timestamp} + (.data | {
  content: (.content // .result.content // .error.message), tool_call_id: .toolCallId, is_error: (.success == false),
  tool_calls: [.toolRequests[]? | {id: .toolCallId, name, arguments}]})

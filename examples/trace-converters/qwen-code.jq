# Turns a Qwen Code session into messages that `ahe analyze` reads.
select(.message.parts) | {
  role: (if .type == "assistant" then .type else "user" end), model, timestamp,
  content: (.message.parts | map(
    (.functionCall | values | {type: "tool_use", id, name, input: .args})
    // (.functionResponse | values | {type: "tool_result", tool_use_id: .id,
      content: (.response | .output // .error), is_error: (.response.error != null)})
    // {type: (if .thought then "thinking" else "text" end), text})),
  usage: (.usageMetadata | {prompt_tokens: .promptTokenCount,
    cached_tokens: .cachedContentTokenCount, completion_tokens: .candidatesTokenCount})
}

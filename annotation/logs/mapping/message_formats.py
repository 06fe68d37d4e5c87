"""The keys and type names with which vendors write chat messages, likeliest first."""


def _invert_groups(**groups: str) -> dict[str, str]:
    return {name: group for group, names in groups.items() for name in names.split()}


# Lower-case speaker names, and the `events.EventKind` of their messages.
SPEAKERS = _invert_groups(
    user="user human customer client prompter usr humanmessage humanmessagechunk "
    "用户 客户 访客 顾客",
    bot="assistant bot gpt ai model agent sys wizard chatbot chatgpt aimessage aimessagechunk "
    "机器人 客服 助手",
    system="system developer systemmessage 系统",
    result="tool function observation ipython function_response tool_response toolmessage",
    call="function_call tool_call",
    restart="session_started restart",
)
# Under these keys, "system" is the dialogue system that answers, as in MultiWOZ.
DIALOGUE_SPEAKER_KEYS = ("speaker", "participant")
# These names are speakers only under those keys; elsewhere they are likelier to be data.
DIALOGUE_SPEAKERS = _invert_groups(
    user="speaker seeker patient student guest visitor caller",
    bot="system listener supporter doctor teacher tutor operator",
)
NAMED_SPEAKER_KEYS = ("role", "from", "speaker", "sender", "author", "participant")
SPEAKER_KEYS = (*NAMED_SPEAKER_KEYS, "event", "type")  # these two have other values as well
CONTENT_KEYS = (
    *("content", "value", "text", "contents", "parts", "utterance", "message", "msg", "body"),
    *("prompt", "内容", "消息"),
)
# Keys under which an entry holds its message: OpenInference, ChatGPT and Claude Code; LangChain's
# two forms; Codex.
MESSAGE_WRAPPERS = ("message", "data", "kwargs", "payload")
# Trees of messages. ChatGPT has nodes by id, and the id of the last one; OpenAssistant nests them.
NODE_MAPS = {"mapping": "current_node"}
CHILDREN_KEYS = ("replies", "children")
# Messages that a coding agent's client writes in the user's name.
CLIENT_MESSAGE_PREFIXES = (
    *("<command-name>", "<command-message>", "<local-command-"),
    *("<environment_context>", "<user_instructions>", "# AGENTS.md instructions"),
)
REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
TOOL_CALL_KEYS = ("tool_calls", "toolCalls", "function_call", "function_calls", "apis")
# An entry that holds a whole exchange.
PAIR_KEYS = (
    *(("user", "assistant"), ("human", "assistant"), ("user", "bot"), ("human", "gpt")),
    *(("human", "ai"), ("user", "agent"), ("input", "output"), ("query", "response")),
    *(("question", "answer"), ("prompt", "response"), ("用户", "客服")),
    *(("user_content", "final_response"), ("userContent", "finalResponse")),  # Google ADK
)
EXCHANGE_CALLS_PATH = "intermediate_data.tool_uses[]"
# Arena-Hard's content: an object, not a reply that the model wrote in JSON.
ANSWER_OBJECT_KEYS = {"answer", "thought"}

# Types of content blocks and of Responses API items. Other types that end in `_call` or
# `_tool_use` are calls too, and those that end in `_call_output` or `_tool_result` results.
BLOCK_FORMATS = _invert_groups(
    text="text input_text output_text summary_text reasoning_text guardContent citationsContent "
    "json code execution_output audio_transcription tether_quote tether_browsing_display",
    call="tool_use toolUse tool-call function_call functionCall executable_code executableCode",
    result="tool_result toolResult tool-result tool_call_response function_response "
    "functionResponse code_execution_result codeExecutionResult",
    reasoning="thinking redacted_thinking reasoning reasoningContent thoughts reasoning_recap",
    refusal="refusal",
    system="user_editable_context",
    ignored="cachePoint model_editable_context",
)
# Gemini and Bedrock write these as {TYPE: {…}}.
KEYED_BLOCK_TYPES = {
    *("functionCall", "functionResponse", "executableCode", "codeExecutionResult"),
    *("function_call", "function_response", "executable_code", "code_execution_result"),
    *("toolUse", "toolResult", "json", "reasoningContent", "guardContent", "citationsContent"),
    "cachePoint",
}
# The text of the blocks that have it under another key than their type, `text` or `content`.
BLOCK_TEXT_PATHS = {
    # Bedrock
    "guardContent": "text.text",
    "citationsContent": "content[].text",
    "reasoningContent": "reasoningText.text",
    "json": "json|.",
    # ChatGPT
    "thoughts": "thoughts[].content",
    "tether_browsing_display": "result",
    "user_editable_context": "{user_profile}\n{user_instructions}",
}
# Blocks that are stored as a placeholder such as "[image]".
ATTACHMENTS = _invert_groups(
    image="image image_url input_image image_asset_pointer",
    audio="audio input_audio audio_asset_pointer",
    video="video video_url",
    file="file input_file document inline_data inlineData file_data fileData text-plain",
)

# Where an API response holds the model's messages, with the path of its finish reason.
RESPONSE_FORMATS = {
    # OpenAI Chat Completions, and Inspect
    "choices[0].message": "choices[0].finish_reason|choices[0].stop_reason",
    "[0].message": "[0].finish_reason",  # its `choices` alone
    "choices[0].text": "choices[0].finish_reason",  # OpenAI Completions
    "candidates[0].content": "candidates[0].finishReason|candidates[0].finish_reason",  # Gemini
    "output.message": "stopReason",  # Bedrock Converse
    "output": "incomplete_details.reason",  # OpenAI Responses
    "message": "done_reason|finish_reason|message.stop_reason",  # Ollama, Cohere, Anthropic batch
    "messages": "finish_reason",  # LangGraph
    "generations[0][0].message": "generations[0][0].generation_info.finish_reason",  # LangChain
    ".": "stop_reason|finish_reason",  # Anthropic Messages; a message, or a list of them
}
# Why a response has no message: Gemini omits the content that it blocked or did not reach.
EMPTY_RESPONSE_REASONS = (
    "promptFeedback.blockReason|prompt_feedback.block_reason"
    "|candidates[0].finishReason|candidates[0].finish_reason"
)
# A line of a batch's results: OpenAI, then Anthropic.
RESPONSE_ENVELOPES = ("body", "response.body", "result")
# A record with one of the markers may itself be a response, whose output is under RESPONSE_KEYS.
RESPONSE_MARKERS = ("choices", "candidates", "stop_reason", "incomplete_details")
RESPONSE_KEYS = ("choices", "candidates", "output", "content", "role")
TRUNCATED_REASONS = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")
FILTERED_REASONS = (
    "content_filter",
    *("content_filtered", "guardrail_intervened"),  # Bedrock
    *("safety", "recitation", "blocklist", "prohibited_content", "spii", "model_armor"),  # Gemini
)

# Beside a list of messages, the system prompt: Anthropic, Responses, Gemini and others.
SYSTEM_PROMPT_PATHS = (
    "system|system_prompt|instructions|systemInstruction.parts[].text"
    "|system_instruction.parts[].text"
)

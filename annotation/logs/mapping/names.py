"""Usual column names in English and Chinese, as `normalize_name` spells them, likeliest first."""

import re


def _split_names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _compile_word(english: str, chinese: str) -> re.Pattern[str]:
    """Match a name that contains one of the words; the groups are the text on either side."""
    word = rf"(?:(?<![a-z])(?:{english})(?![a-z])|{chinese})"
    return re.compile(rf"(?P<before>.*?)[_.]?(?P<word>{word})[_.]?(?P<after>.*)")


QUERY = _split_names("""
    query utterance sentence question user_query user_utterance user_input user_message user_text
    user_question user_prompt user_msg user_content customer_message customer_query human_message
    user_says query_text raw_query input_transcript 查询 用户查询 用户问题 用户输入
    用户提问 用户问句 用户消息 用户说 用户query 客户问题 问题 问句 问法 提问 提示词
    用戶問題 問題 查詢
""")
# Names that other things have too. Beside a conversation, they do not hold its query.
WEAK_QUERY = _split_names("""
    text phrase prompt instruction input inputs input_text origin_prompt message request problem
    transcript post content source src q user human 语句 句子 文本 话术 语料 输入 内容 指令 题目
""")
QUERY_WORD = _compile_word("query|question|utterance|prompt", "问题|提问|问句|提示词")

ROLES = {
    "id": _split_names("""
        id uuid row_id query_id question_id qid request_id custom_id example_id sample_id
        message_id log_id span_id trace_id task_id uid _id 编号 序号
    """),
    "count": _split_names("""
        count cnt freq frequency occurrences query_count pv 次数 频次 频率 出现次数 提问次数
    """),
    "context": _split_names("""
        context history chat_history dialogue_history dialog_history conversation_history
        previous_turns 上下文 上文 对话历史 历史 历史对话
    """),
    "system": _split_names("system_prompt system_message system 系统提示词 系统提示"),
    "time": _split_names("""
        time timestamp datetime date_time created_at create_time created log_time request_time
        start_time ts tstamp date 时间 请求时间 提问时间 创建时间 对话时间 时间戳 日期 時間
    """),
    "expected": _split_names("""
        expected expected_intent gold gold_intent true_intent gold_label true_label expected_label
        correct_intent actual_label intent_label y_true ground_truth label labels target
        期望意图 预期意图 正确意图 标注意图 标准意图 真实意图 期望 预期 标签
    """),
    "expected_slots": _split_names("""
        expected_slots gold_slots true_slots expected_entities 期望词槽 预期词槽 标注词槽
    """),
    "fold": _split_names("fold cv_fold 折"),
    "reference": _split_names("""
        reference references ref ideal gt truth ground_truths groundtruth golden targets 参考
    """),
}
CONVERSATION_ID = _split_names("""
    conversation_id conv_id dialogue_id dialog_id session_id thread_id chat_id sender_id
    conversation session 会话id 对话id 会话编号 user_id
""")
SPEAKER = _split_names("""
    role speaker from sender author event message_type sender_type type direction 角色 发送方 说话人
""")
# How a transcript in plain text names its speakers.
SPEAKER_LABEL = re.compile(
    r"(?:\b(?:user|human|customer|assistant|bot|agent|ai)|用户|客户|客服|助手)\W{0,2}[:：]", re.I
)
MESSAGE_TEXT = _split_names("""
    content text message message_text message_content utterance value body msg
    内容 消息 消息内容 文本
""")
RANK = _split_names("rank position pos 排名 排序 位置")
MODEL_NAME = _split_names(
    "model model_name model_id provider engine generator system_name 模型 模型名称"
)
MESSAGE_ORDER = _split_names("turn turn_id turn_index turn_number message_index seq sequence 轮次")
PROMPT_LIST = re.compile(r"prompts?|questions?|queries")
USER_TURNS = ("turns",)  # a list of texts that are all the user's
CONVERSATION = re.compile(
    r"(?:.*_)?(?:messages|conversations?|dialog(?:ue)?|chat|turns|utterances|history)(?:_\w)?|对话"
)
REQUEST = re.compile(r"request|body|params|input|prompt")
ANSWER_BESIDE = re.compile(r"^(?:[xyz]|old|new|response|completion)$|predict|generated|^model_")
REFERENCE_PREFIX = re.compile(
    r"(?<![a-z])(?:expected|gold|golden|true|ground_?truth|gt|reference|ref|ideal|correct|target"
    r"|best|standard|incorrect|wrong)(?![a-z])|期望|预期|标准|参考|正确|标注|真实"
)
PREDICTION_PREFIX = re.compile(
    r"(?<![a-z])(?:predict(?:ed|ions?)?|pred|detected|generat(?:ed|ion)|model|llm|bot|actual|system)"
    r"(?![a-z])|识别|预测|命中|机器人|模型"
)

# The parts of a model's output. A column is the first of these that its name matches:
# `intent_score` is a confidence.
_PREDICTED = "(?:predicted|pred|detected)"
_PRODUCED = "(?:(?:bot|system|model|llm|ai|assistant|agent|actual|generated|predicted|final)_)?"
PARTS = {
    "error": _compile_word(
        "error(?:_(?:message|msg))?|exception|status_message", "错误信息|报错(?:信息)?"
    ),
    "ranking": _compile_word(
        "intent_ranking|ranking|ranked_intents|candidates|n_?best", "候选意图|意图排序"
    ),
    "confidence": _compile_word(
        "(?:intent_|predicted_node_|prediction_)?(?:confidence|conf|score|probability|prob)",
        "(?:意图)?(?:置信度|得分|分数)",
    ),
    "passages": _compile_word(
        "(?:retrieved|retrieval|source)_(?:contexts?|documents|docs|chunks|passages|nodes)"
        "|contexts|passages|ctxs|documents|docs|chunks|sources|citations|retrieved",
        "(?:检索|召回)(?:内容|文档|片段|上下文)|参考资料",
    ),
    "slots": _compile_word(f"(?:{_PREDICTED}_)?(?:slots|entities)", "(?:识别)?(?:词槽|槽位|实体)"),
    "intent": _compile_word(
        f"{_PREDICTED}_(?:intent|node|label|class)|intent_(?:name|prediction|predicted|pred)"
        "|intent|parse",
        "(?:识别|预测|命中)?(?:意图|意圖)(?:名称)?|(?:识别|解析)结果",
    ),
    "reply": _compile_word(
        f"{_PRODUCED}(?:reply|responses?|answers?|completion)(?:_text)?|generated_text|generation"
        "|replies|completions|resps|hypothesis|^assistant$|^bot$",
        "(?:机器人|系统|模型|实际)?(?:回复|回答|答案)(?:内容)?",
    ),
    # An intent, a reply or a result list: the values decide.
    "output": _compile_word(
        f"predictions?|predicted|predict|pred|{_PRODUCED}outputs?(?:_text)?|(?:search_)?results?"
        "|hits|^models$",
        "(?:模型|实际)?(?:预测|输出|搜索)(?:结果)?|结果",
    ),
}
REDUNDANT_AFFIX = re.compile(r"^(?:model|模型)_?(?=.)|^(?:pred|predicted|filtered|text)$")
LABEL = re.compile(r"label|intent|意图|标签")
RETRIEVED = re.compile(r"retriev|检索|召回|ctxs", re.I)
# `judge_response` and `raw_output` are about another column's output.
DERIVED_AFFIX = re.compile(r"raw|extracted|parsed|judge|grader|eval(?:uator|uation)?|annotator")
ACTUAL_INTENT = re.compile(r"(?:actual|real|实际)_?(?:intent|意图)")
GOLD_ANSWER = re.compile(r"answers?|答案")
OUTPUT_KEYS = {
    *("intent", "slots", "ranking", "confidence", "reply", "tool_calls", "passages", "refusal"),
    *("reasoning", "truncated", "results", "missing", "error", "asked"),
}
# An object whose keys are the names of models.
MODEL_GROUP = re.compile(r"(?:model_)?(?:outputs|responses|replies|predictions|completions)|models")
# An object that never holds outputs.
CONTAINER = re.compile(
    r"meta(?:data)?|info|extra|usage|params|config|settings|vars|inputs?|request|scores|metrics"
    r"|turn|doc|test_case|latest_message"
)
STATUS = re.compile(
    r"ok|success(?:ful)?|succeeded|fail(?:ed|ure)?|error|win|loss|tie|成功|失败", re.I
)
RESULTS = _compile_word("results|hits|serp", "搜索结果|检索结果")
MODEL = re.compile(
    r"[xyz]|old|new|baseline|candidate|control|treatment|chosen|rejected"
    r"|(?:model|模型)_?\w{1,2}|[新旧](?:模型|版本?)"
)
MODEL_LABEL = re.compile(r"^(?:model|模型)_?")
MODEL_FAMILY = re.compile(
    r"(?<![a-z])(?:(?:chat)?gpt|claude|gemini|gemma|llama|mistral|mixtral|qwen|deepseek|(?:chat)?glm"
    r"|ernie|vicuna|alpaca|rasa|luis|dialogflow|watson)(?![a-z])|文心|通义|豆包"
)
MODEL_AFFIX = re.compile(
    r"\w|.*\d+|old|new|base(?:line)?|candidate|before|after|current|prod|rag|[新旧].{0,2}|线上|实验"
)
BASELINE = re.compile(
    r"(?<![a-z])(?:x|old|base|baseline|control|before|current|prod)(?![a-z])|旧|线上|对照"
)
IDENTIFIER = re.compile(
    r"(?:.*[_.])?(?:id|ids|idx|index|uuid|row|qid|uid)|.*(?:编号|序号|[^a-z]id)"
)
# Facts about an output or a query, such as `response_time`.
ATTRIBUTE = re.compile(
    r"(?:.*[_.])?(?:time|timestamp|ms|seconds|latency|duration|code|status|type|tokens?|length|len"
    r"|count|correct|correctness|cost|model|version|language|lang|format|category|source|reason"
    r"|reasoning|explanation|rating|quality|feedback|template|file|path|url|date|role|metadata|raw)"
    r"|.*(?:时间|耗时|类型|长度|状态|来源|原因|分类)|是否.*|(?:is|has|num|n)_.*"
)
SETTING = re.compile(
    r"temperature|top_p|threshold|penalty|weight|price|cost|latency|time|duration|sec"
)
METRIC = re.compile(
    r".*(?<![a-z])(?:score|bleu|rouge[a-z]*|meteor|bertscore|chrf|f1|faithfulness|relevanc[ey]"
    r"|precision|recall|correctness|similarity|coherence|fluency|groundedness|toxicity|ndcg|mrr)"
    r"(?![a-z]).*|.*(?:得分|分数|评分)"
)
# Expected labels that usually mean "none of the intents".
NO_INTENT = re.compile(
    r"no_(?:nodes?_detected|intent|match)|nomatch|oos|ood|out_?of_?(?:scope|domain)|none|null|n/?a"
    r"|(?:nlu_|default_)?fallback(?:_intent)?|unknown|无意图|未识别|拒识|兜底|无"
)
TOTAL_LABELS = ("total", "grand total", "sum", "合计", "总计", "总和")

KNOWN = frozenset(
    {*QUERY, *WEAK_QUERY, *(name for names in ROLES.values() for name in names)}
    | {"x", "y", "intent", "意图", "answer", "response", "output", "回答", "回复"}
) - {"user", "human", "system", "count"}  # as likely to be values as names

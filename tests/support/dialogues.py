"""Synthetic Chinese dialogues with a travel assistant, for measuring the reply scorers."""

import random

# Per topic, the templates of the user's question and of the assistant's answer.
QUESTION_ANSWER_TEMPLATES = [
    (
        ["{}的电话是多少", "怎么联系{}", "给我{}的号码"],
        ["电话是{n}", "您可以拨打{n}", "{}的号码为{n}"],
    ),
    (
        ["{}在哪里", "{}的地址是什么", "怎么去{}"],
        ["地址是{p}路{n}号", "{}位于{p}附近", "就在{p}旁边"],
    ),
    (
        ["{}贵不贵", "{}要多少钱", "{}的价格怎么样"],
        ["人均{n}元", "{}大约要{n}块钱", "不贵，{n}元左右"],
    ),
    (
        ["{}几点开门", "{}什么时候营业", "{}晚上开吗"],
        ["营业到{n}点", "{}全天开放", "早上{n}点开门"],
    ),
    (["{}的评分高吗", "大家觉得{}怎么样", "{}口碑如何"], ["评分是{n}分", "{}很受好评", "口碑不错"]),
    (
        ["{}能停车吗", "{}有没有车位", "开车去{}方便吗"],
        ["有{n}个车位", "{}可以免费停车", "停车场在{p}"],
    ),
]
VENUE_TYPES = [
    "川菜馆",
    "火锅店",
    "酒店",
    "民宿",
    "博物馆",
    "公园",
    "书店",
    "咖啡馆",
    "电影院",
    "健身房",
]
QUESTION_PREFIXES = ["", "", "请问", "那", "我想知道", "麻烦查一下"]
NAME_CHARACTERS = "春夏秋冬东南西北金银山水云海龙凤松竹梅兰福安泰和明月星光青红白玉湖江林石华兴"


def generate_chinese_dialogues(count: int, seed: int = 0) -> list[list[str]]:
    rng = random.Random(seed)

    def generate_name() -> str:
        return "".join(rng.sample(NAME_CHARACTERS, 2))

    def generate_dialogue() -> list[str]:
        venue_type, area = rng.choice(VENUE_TYPES), generate_name()
        venue = generate_name() + venue_type
        lines = [
            rng.choice(["我想在{}找一家{}。", "{}附近有什么{}？", "帮我推荐{}的{}。"]).format(
                area, venue_type
            ),
            rng.choice(["为您推荐{}。", "{}很不错。", "您可以去{}看看。"]).format(venue),
        ]
        for questions, answers in rng.sample(QUESTION_ANSWER_TEMPLATES, rng.randint(1, 4)):
            subject = rng.choice([venue, "它", "那里"])
            lines.append(
                rng.choice(QUESTION_PREFIXES) + rng.choice(questions).format(subject) + "？"
            )
            lines.append(
                rng.choice(answers).format(venue, n=rng.randint(1, 99), p=generate_name()) + "。"
            )
        closing_line = rng.choice(["谢谢，再见。", "好的，多谢。", "没别的问题了。"])
        return [*lines, closing_line, rng.choice(["不客气。", "祝您愉快！", "再见。"])]

    return [generate_dialogue() for _ in range(count)]


def get_system_reply_pairs(dialogues: list[list[str]]) -> list[tuple[str, str]]:
    """(query, reply) pairs, counted from the end: DSTC2 has consecutive system turns."""
    return [(lines[n - 1], lines[n]) for lines in dialogues for n in range(len(lines) - 1, 0, -2)]


def format_corpus(dialogues: list[list[str]]) -> str:
    return "\n+++$+++\n".join(map("\n".join, dialogues)) + "\n"

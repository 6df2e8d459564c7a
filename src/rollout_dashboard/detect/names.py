"""What the name of a field suggests about the text in it. A name is evidence, never a gate."""

from __future__ import annotations

import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z_]+")
_ACCENTED = re.compile("[\xc0-\u024f]")
# English word -> the same in Chinese, Japanese, Korean, Russian and European languages.
_TRANSLATIONS = {
    "reference": "参考 标准 標準 正确答案 真实 正解 정답 эталон referencia referenz",
    "model": "模型 モデル 모델 модели modelo modele modell",
    "response": "回复 回答 响应 応答 生成 응답 답변 respuesta reponse antwort resposta risposta",
    "output": "输出 出力 출력 вывод salida sortie ausgabe saida",
    "answer": "答案 解答 ответ",
    "prediction": "预测 予測 예측 предсказание prediccion",
    "question": "问题 問題 题目 質問 질문 вопрос pregunta frage pergunta domanda",
    "prompt": "提示 指令 指示 プロンプト 프롬프트 промпт запрос consigne",
    "input": "输入 入力 입력 entrada entree eingabe",
    "reward": "奖励 報酬 보상 награда recompensa recompense belohnung",
    "score": "得分 分数 评分 点数 スコア 점수 оценка балл puntuacion puntaje bewertung punteggio",
    "correct": "是否正确 正誤 верно correcto correcta korrekt correto",
    "judge": "打分 评价 评估 评审 评判 評価 평가",
    "reasoning": "推理 思考 推論 추론",
    "step": "步数 步骤 ステップ 스텝 шаг paso etape schritt passo",
}
_ENGLISH = {word: english for english, text in _TRANSLATIONS.items() for word in text.split()}
# These scripts put no spaces between words.
_UNSPACED = re.compile("|".join(word for word in _ENGLISH if word >= "\u3000"))


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`fullModelResponses` is full, model, response. Common foreign words become English."""
    if not name.isascii():
        name = _ACCENTED.sub(lambda found: unicodedata.normalize("NFKD", found[0])[0], name)
        name = _UNSPACED.sub(lambda found: f" {_ENGLISH[found[0]]} ", name)
    singular = (_singular(word.lower()) for word in _WORD.findall(name))
    return tuple(_ENGLISH.get(word, word) for word in singular)


def _singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    is_plural = word[-1] == "s" and len(word) > 3 and not word.endswith(("ss", "us", "is"))
    return word[:-1] if is_plural or word in ("ids", "gts") else word


def vocabulary(text: str) -> frozenset[str]:
    """A set of words, from a text that lists them."""
    return frozenset(text.split())


def phrase(name: str) -> str:
    """One spelling for `promptID`, `Prompt ID` and `prompt_ids`."""
    return "_".join(words(name))


class Role(Enum):
    """What a name suggests. The first four suggest the model's text, the surest first."""

    RESPONSE = auto()
    PREDICTION = auto()  # the model's, though often only the part that was extracted
    OUTPUT = auto()  # datasets use this name for the expected answer too
    EXCERPT = auto()  # parsed out of, or picked from, the real output
    AMBIGUOUS = auto()  # `answer`, `code`: the model's or the dataset's
    JUDGEMENT = auto()
    REASONING = auto()
    GENERIC = auto()  # `text`, `content`: it takes its meaning from what encloses it
    UNKNOWN = auto()
    PROMPT = auto()
    SYSTEM = auto()
    OBSERVATION = auto()
    REFERENCE = auto()
    NOT_PROSE = auto()


OUTPUT_ROLES = (Role.RESPONSE, Role.PREDICTION, Role.OUTPUT, Role.EXCERPT)

# In order of preference: the first is what the model was really given.
PROMPT_WORDS = (
    *("prompt", "instruction", "query", "question", "problem", "input", "user", "request"),
    *("task", "goal", "human", "src", "source", "prefix", "context", "article", "document", "q"),
    *("scenario", "situation", "seed", "stimulus"),
)
# These name a prompt only beside a better candidate for the model's text, and if they hold prose.
LOOSE_PROMPT_WORDS = frozenset(PROMPT_WORDS[PROMPT_WORDS.index("user") :])
_HEADS = {
    Role.RESPONSE: "response resp completion generation generated gen reply continuation assistant"
    " rollout decoded sampled",
    Role.PREDICTION: "prediction predict predicted pred hypothesis hyp hypo action",
    Role.OUTPUT: "output",
    Role.AMBIGUOUS: "answer ans solution code program summary translation caption patch story"
    " sample candidate choice attempt transcript trajectory sequence result sql proof"
    " command cmd sol res",
    Role.REASONING: "reasoning thinking thought think cot rationale scratchpad",
    Role.OBSERVATION: "observation obs state stdout",
    Role.PROMPT: " ".join(PROMPT_WORDS),
}
_ROLE_OF_HEAD = {word: role for role, text in _HEADS.items() for word in text.split()}
_SYSTEM = vocabulary("system sys")
_GENERIC = vocabulary("text txt content message value turn body str string part raw full")
BY_MODEL = vocabulary("model llm lm gpt ai policy agent student generated gen predicted pred")
_MODEL_FAMILIES = vocabulary(
    "gpt chatgpt claude gemini gemma llama qwen mistral mixtral deepseek phi vicuna falcon olmo"
    " grok davinci chatglm baichuan internlm pythia smollm tinyllama codex galactica"
    " bloomz bard zephyr starcoder glm kimi nemotron"
)
# Such as `biomedlm`, but not `microfilm` or `overwhelm`.
_NAMED_AS_A_MODEL = re.compile(r"[a-z]{4,}(?:(?<!fi|ca|he|ea|pa|ho)lm|gpt|llama)")
# What tells the arms of a comparison apart, as in `base_response` and `tuned_response`.
ARM_WORDS = vocabulary(
    "base baseline tuned finetuned trained pretrained sft dpo ppo grpo rl rlhf lora before after"
    " adapter vanilla steered unsteered greedy beam nucleus"
)
_OF_ANY_ARM = vocabulary("model fine training tuning finetuning decoding sampling search only text")
_EXCERPT = vocabulary("best worst extracted parsed filtered normalized majority voted preview")
REFERENCE_WORDS = vocabulary(
    "gt gtruth gold golden ref reference expected truth groundtruth target tgt label canonical"
    " needle correct true oracle ideal demo demonstration shot fewshot"
)
_JUDGE = vocabulary(
    "judge judgment judgement critique critic feedback review grader grading verdict evaluation"
    " evaluate evaluator explanation justification annotation comment verifier"
)
_NOT_PROSE = vocabulary(
    "id idx uid uuid path dir directory file filename folder template format type name hash time"
    " timestamp date reason token url status error traceback mode version len length key field"
    " column schema logprob mask count split stderr image description level tag score reward"
    " test note warning rate pct percent ratio mean similarity"
)
# Names of other things, unless the model is said to have written them: `generated_test`.
_WRITTEN = vocabulary("test description note review comment feedback explanation query article")
_OPENS_A_FACT = vocabulary("is has num error")
_ANSWERING = (Role.RESPONSE, Role.PREDICTION, Role.OUTPUT, Role.AMBIGUOUS)
_SAYS_WHICH = vocabulary("to for by from given using")
_COUNTERPARTS = vocabulary("customer client opponent partner simulator")
_REMARK = re.compile(r"(?<=\w) ?\(\w+ [^)]*\)$")  # `input (first 50 tokens)`
_LONGEST_NAME = 120  # a longer heading is a text, such as a prompt
_ID_WORDS = vocabulary("id idx index uid uuid qid key")
_DIGESTS = vocabulary("sha digest checksum fingerprint")
_LANGUAGES = vocabulary("java python py cpp rust lean cuda kernel html")
_ENVIRONMENT = vocabulary("tool env environment execution exec test")


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role:
    """The role that one name suggests, mostly by its last telling word."""
    parts = words(_REMARK.sub("", name)) if len(name) < _LONGEST_NAME else ()
    present = set(parts)
    head = _role_of_head(parts)
    if idiom := _role_of_idiom(parts):
        return idiom
    if parts and (parts[-1] in _NOT_PROSE or present & _DIGESTS or parts[0] in _OPENS_A_FACT):
        is_qualifier = len(parts) > 2 and parts[-2] in ("with", "without")
        if not is_qualifier and not (parts[-1] == "description" and head is Role.PROMPT):
            return Role.NOT_PROSE
    if present & _JUDGE:
        return Role.NOT_PROSE if head is Role.PROMPT else Role.JUDGEMENT
    if parts in (("target", "response"), ("target", "prompt")):
        return role_of(parts[1])  # red-teaming scripts call the model under test "target"
    if "shot" in present and ("zero" in present or head in OUTPUT_ROLES or parts[-1] == "prompt"):
        present.remove("shot")  # how the model was prompted, not an example that it was shown
    if parts[:1] in (("pred",), ("predicted",), ("generated",)):
        present -= {"target", "tgt"}  # the side of a translation, as in `pred_target_text`
    if present & REFERENCE_WORDS:
        return Role.NOT_PROSE if parts[-1] == "model" else Role.REFERENCE
    if present & _SYSTEM and (head is Role.PROMPT or present <= _SYSTEM | _GENERIC | {"msg"}):
        return Role.SYSTEM
    if present & _COUNTERPARTS and head in (None, Role.RESPONSE) and (head or present & _GENERIC):
        return Role.OBSERVATION
    if head is Role.REASONING and present & (_COUNTERPARTS | {"user", "human"}):
        return Role.JUDGEMENT
    if head is None:
        if present & _GENERIC:
            return Role.RESPONSE if present & BY_MODEL else _generic_or_unknown(present)
        return Role.UNKNOWN
    return _qualified(head, present)


def _role_of_head(parts: tuple[str, ...]) -> Role | None:
    """By the last telling word, unless it only says which reply: `response_to_prompt`."""
    heads = [(place, _ROLE_OF_HEAD[w]) for place, w in enumerate(parts) if w in _ROLE_OF_HEAD]
    if len(heads) > 1 and heads[-1][1] is Role.PROMPT and heads[-2][1] in _ANSWERING:
        (answer, role), (prompt, _) = heads[-2:]
        # `raw_response_prompt1` answers the first prompt, but `response_prompt_1` may ask.
        is_numbered = parts[0] == "raw" and "".join(parts[prompt + 1 :]).isdigit()
        is_a_noun = parts[heads[0][0]] not in BY_MODEL  # unlike `generated_by_prompt`
        if is_a_noun and (is_numbered or _SAYS_WHICH.intersection(parts[answer + 1 : prompt])):
            return role
    return heads[-1][1] if heads else None


def _role_of_idiom(parts: tuple[str, ...]) -> Role | None:
    """Names that mean something other than their last word."""
    if len(parts) == 2 and parts[0] == "a" and parts[1] in BY_MODEL:
        return Role.PREDICTION  # `A_model`, beside `Q` and `A`
    if len(parts) == 2 and parts[0] in BY_MODEL and parts[1] == "explanation":
        return Role.REASONING
    if parts[1:] == ("cot",) and _ROLE_OF_HEAD.get(parts[0]) in OUTPUT_ROLES:
        return role_of(parts[0])  # `response_cot`, beside `response_direct`
    if len(parts) > 2 and parts[-2] in ("of", "by", "from") and parts[-1] in _MODEL_FAMILIES:
        return Role.PREDICTION  # `statement_by_codex`
    if len(parts) > 1 and parts[0] == "n" and parts[1] in _ROLE_OF_HEAD:
        return Role.NOT_PROSE  # `n_responses`
    if parts[-2:] in (("reasoning", "effort"), ("cot", "trigger")):
        return Role.NOT_PROSE
    if parts[1:] == ("draft",) and parts[0] not in ("first", "original", "initial", "rough"):
        return Role.AMBIGUOUS  # a bare `draft` is what `final` was made from
    if parts in (("answer", "key"), ("right", "answer")):
        return Role.REFERENCE
    if "dataset" in parts and {"answer", "solution", "response", "output"} & set(parts):
        return Role.REFERENCE
    if len(parts) == 2 and parts[0] in ("generated", "predicted", "pred") and parts[1] in _WRITTEN:
        return Role.AMBIGUOUS if parts[0] == "generated" else Role.PREDICTION
    return Role.AMBIGUOUS if parts[-1:] == ("source",) and _LANGUAGES & set(parts) else None


def _generic_or_unknown(present: set[str]) -> Role:
    return Role.GENERIC if present <= _GENERIC else Role.UNKNOWN


def _qualified(head: Role, present: set[str]) -> Role:
    if head not in (*OUTPUT_ROLES, Role.AMBIGUOUS):
        return head
    if present & _EXCERPT:
        return Role.EXCERPT
    if present & (BY_MODEL | {"raw", "cot"}) or any(map(mentions_a_model, present)):
        is_whole = head in (Role.RESPONSE, Role.OUTPUT) or "generated" in present
        return Role.RESPONSE if is_whole else Role.PREDICTION
    if head is Role.AMBIGUOUS and present & {"input", "starter", "buggy"}:
        return Role.PROMPT
    if present & _ENVIRONMENT:
        return Role.OBSERVATION
    return Role.REFERENCE if present & {"human", "writer"} else head


def head_roles(name: str) -> set[Role]:
    """The roles that a name's words suggest, each taken alone."""
    return {_ROLE_OF_HEAD[word] for word in words(name) if word in _ROLE_OF_HEAD}


def is_an_id(name: str) -> bool:
    """Such as `qid` or `Example ID`."""
    return bool(_ID_WORDS.intersection(words(name)[-1:]))


def names_a_model(name: str) -> bool:
    """Whether a name is only a model's, such as `llama3_8b` or `GPT-4o mini`."""
    own = words(name.rpartition("/")[2].removeprefix("meta-"))  # without its maker
    first = ("".join(own[:count]) for count in (1, 2))  # `ChatGPT` is two words
    return role_of(name) is Role.UNKNOWN and bool(_MODEL_FAMILIES.intersection(first))


def mentions_a_model(name: str) -> bool:
    """Whether a model's name is anywhere in it, as in `Gemini_Answer` or `us.claude-3.txt`."""
    own = words(name)
    joined = map("".join, pairwise(own))  # `ChatGPT` is two words
    is_known = not _MODEL_FAMILIES.isdisjoint([*own, *joined])
    return is_known or any(map(_NAMED_AS_A_MODEL.fullmatch, own))


def names_an_arm(name: str) -> bool:
    """Whether a name is only one side of a comparison, such as `Before` or `fine-tuned model`."""
    own = set(words(name)) - _OF_ANY_ARM
    return bool(own) and (own <= ARM_WORDS or own in ({"top", "k"}, {"top", "p"}))


def describes_its_head(name: str) -> bool:
    """Whether a name is about the text that it mentions, as `prompt_area` is about a prompt."""
    parts = words(_REMARK.sub("", name))
    return len(parts) > 1 and parts[-1] not in _ROLE_OF_HEAD and parts[-1] not in _GENERIC


_SAMPLE_LISTS = vocabulary("choice candidate sample attempt")
_LISTED_REFERENCES = (("reference",), ("gold",), ("expected",))


def role_at(enclosing: tuple[str, ...], own: tuple[str, ...]) -> Role:
    """The role of a nested field. `own` are the names below the innermost list."""
    names = (*enclosing, *own)
    role = role_of(names[-1])
    above = [role_of(name) for name in own[:-1]]
    if role is Role.NOT_PROSE:
        is_the_task = above[-1:] == [Role.PROMPT] and phrase(names[-1]) == "description"
        return Role.PROMPT if is_the_task else role
    if "reward" in map(phrase, own[:-1]) and role is not Role.RESPONSE:
        return Role.NOT_PROSE  # a part of it, such as `reward.action_progress`
    for outer in Role.JUDGEMENT, Role.REFERENCE:
        if outer in above:
            return Role.NOT_PROSE if role in (Role.PROMPT, Role.SYSTEM) else outer
    if role is Role.AMBIGUOUS and Role.REFERENCE in map(role_of, enclosing):
        return Role.REFERENCE
    if enclosing and words(enclosing[-1])[:1] in _LISTED_REFERENCES and role not in OUTPUT_ROLES:
        return Role.REFERENCE
    if role in (Role.AMBIGUOUS, Role.OUTPUT) and Role.PROMPT in above:
        return Role.REFERENCE
    is_in_a_reply = bool(above) and above[-1] in (Role.RESPONSE, Role.OUTPUT)
    if is_in_a_reply and phrase(names[-1]) in ("article", "document", "scenario"):
        return Role.AMBIGUOUS  # what was written, not what was given
    if role is Role.UNKNOWN and above[-1:] and above[-1] in OUTPUT_ROLES and own[-2].endswith("s"):
        return above[-1]  # `responses.llama`
    if role is Role.GENERIC:
        for name in reversed(names[:-1]):
            if phrase(name) in _SAMPLE_LISTS:
                return Role.RESPONSE
            if role_of(name) not in (Role.GENERIC, Role.UNKNOWN):
                return role_of(name)
    return role

"""How each adviser has done, and what the LLM has cost."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict

from hlq_ls_plugin.campaign.consulting import Consultation
from hlq_ls_plugin.campaign.observe.observer import Observer
from hlq_ls_plugin.campaign.observe.region_labeler import RegionLabeler
from hlq_ls_plugin.campaign.observe.task_labeler import TaskLabeler
from hlq_ls_plugin.labeling import AdviserStanding
from hlq_ls_plugin.reporting.findings import Adviser, LlmUse, Mistake, Rate
from hlq_ls_plugin.reporting.labels import Labels

MAX_MISTAKES = 6
MAX_EXAMPLES = 3


def advisers(observer: Observer, model: TaskLabeler) -> list[Adviser]:
    return [
        Adviser(
            name=standing.name,
            advised=standing.advised,
            accuracy=Rate(**asdict(standing.accuracy)) if standing.accuracy else None,
            is_ignored=standing.is_useless and not isinstance(model, RegionLabeler),
            mistakes=_commonest_mistakes(observer, model, standing),
        )
        for standing in model.labeler.advisers()
    ]


def llm_use(consultation: Consultation) -> LlmUse:
    calls, tokens = consultation.llm.calls.totals()
    answers = sum(advice.label is not None for advice in consultation.advice().values())
    return LlmUse(calls=calls, tokens=tokens, answers=answers, budget=consultation.budget)


def llm_notice(consultation: Consultation, is_complete: bool) -> Iterator[tuple[str, str]]:
    llm = consultation.llm
    if llm.talks_nonsense:
        problem = "Few of the LLM's replies were labels of this form, so it is asked no more."
        yield "llm replies", f"{problem} Another --llm-model may do better."
    elif llm.failure and llm.is_busy:
        yield "llm", f"{llm.failure} hlq keeps trying, and people's work goes on without it."
    elif consultation.wants_more and not is_complete:
        spent = f"The LLM has had its {consultation.budget:,} calls, and more should save labels."
        yield "llm budget", f"{spent} --llm-budget raises the limit."


def _commonest_mistakes(
    observer: Observer, model: TaskLabeler, standing: AdviserStanding
) -> list[Mistake]:
    text, tasks_of = Labels(observer.form.questions).text, defaultdict(list)
    for mistake in standing.mistakes:
        for task in model.ids_of(mistake.rows):
            if isinstance(model, RegionLabeler):
                tasks_of[model.difference(task, observer.verdicts[task])].append(task)
            else:
                tasks_of[text(mistake.advised), text(mistake.answered)].append(task)
    commonest = sorted(tasks_of.items(), key=lambda item: -len(item[1]))[:MAX_MISTAKES]
    return [
        Mistake(advised=advised, answered=answered, count=len(ids), tasks=ids[:MAX_EXAMPLES])
        for (advised, answered), ids in commonest
    ]

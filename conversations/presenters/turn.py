"""A turn, as templates/turn/turn.html needs it on the page, live, in review and in replays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from conversations.llm.literals import structure, unfenced
from conversations.llm.reply import CUT_ENDINGS
from conversations.models import Round, ToolCall, Trace
from conversations.models.tool_call import PREVIEW_CHARS
from conversations.presenters import markdown, values, wording
from conversations.presenters.call import CallPresenter
from conversations.presenters.timeline import Timeline, duration_of
from conversations.sources.marks import without_a_source

LONG_TRACE_CALLS = 5
SAME_MOMENT = timedelta(milliseconds=50)


@dataclass
class RoundPresenter:
    shown_turn: "TurnPresenter"
    round: Round

    @cached_property
    def dom_id(self) -> str:
        return f"round-{self.round.pk}"

    @property
    def is_answer(self) -> bool:
        return self.round is self.shown_turn.trace.answer_round

    @property
    def is_settled(self) -> bool:
        return not self.round.is_open and (self.round.succeeded or not self.is_answer)

    @property
    def status(self) -> str:
        if self.round.cause:
            return "interrupted" if self.round.cause in ("stopped", "restart") else "failed"
        return "running" if self.round.is_open else "succeeded"

    @property
    def label(self) -> str:
        if self.round.cause:
            return str(wording.CAUSES[self.round.cause])
        if count := sum(not each.call.is_hosted for each in self.calls):
            return ngettext("Model asks for %(count)d call", "Model asks for %(count)d calls", count) % {
                "count": count
            }
        return _("Model is working") if self.round.is_open else _("Model answers")

    @cached_property
    def calls(self) -> list[CallPresenter]:
        trace = self.shown_turn.trace
        timeline = self.shown_turn.timeline
        drafted = [
            ToolCall(
                round_id=self.round.pk,
                position=position,
                name=call["name"][:200],
                arguments=call["arguments"][:PREVIEW_CHARS],
                origin="provider" if call["kind"] == "hosted" else "model",
                status="streaming" if self.round.is_open else "cancelled",
            )
            for position, call in enumerate(self.round.draft.get("calls", []))
        ]
        calls = trace.calls_of(self.round) or drafted
        return [
            CallPresenter(
                call,
                start=timeline.at(call.started_at),
                shown=self.shown_turn.shown,
                decided=timeline.at(call.decided_at),
                number=self.shown_turn.call_numbers.get(call.pk),
            )
            for call in calls
        ]

    @property
    def text(self) -> SafeString | None:
        text = "" if self.is_answer else self.shown_turn.trace.said(self.round).text
        return markdown.render(text) if text.strip() else None

    @property
    def reasoning(self) -> str:
        return "" if self.is_answer else self.shown_turn.trace.said(self.round).reasoning

    @property
    def start(self) -> int | None:
        return self.shown_turn.timeline.at(self.round.started_at)

    @property
    def duration(self) -> float | None:
        return duration_of(self.round)

    @property
    def first_token(self) -> float | None:
        if self.round.started_at and self.round.first_token_at:
            return (self.round.first_token_at - self.round.started_at).total_seconds() * 1000
        return None


@dataclass
class TurnPresenter:
    trace: Trace
    versions: Sequence[int] = ()
    shown: int = PREVIEW_CHARS

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.trace)

    @cached_property
    def rounds(self) -> list[RoundPresenter]:
        return [RoundPresenter(self, round_) for round_ in self.trace.rounds]

    @cached_property
    def calls(self) -> list[CallPresenter]:
        return [call for round_ in self.rounds for call in round_.calls]

    @cached_property
    def call_numbers(self) -> dict[int, int]:
        return {call.pk: number for number, call in enumerate(self.trace.calls)}

    @property
    def has_trace(self) -> bool:
        return bool(self.calls) or len(self.rounds) > 1 or self.is_retrying

    @property
    def is_retrying(self) -> bool:
        return self.trace.turn.status == "running" and bool(self.trace.rounds and self.trace.rounds[-1].cause)

    @property
    def heading(self) -> str:
        count = len(self.calls)
        requests = len(self.rounds)
        if not count:
            return ngettext("%(count)d request", "%(count)d requests", requests) % {"count": requests}
        if count > 1 and self._all_ran_at_once:
            return _("%(count)d tool calls in parallel") % {"count": count}
        return ngettext("%(count)d tool call", "%(count)d tool calls", count) % {"count": count}

    @property
    def _all_ran_at_once(self) -> bool:
        calls = [each.call for each in self.calls]
        starts = [call.started_at for call in calls if call.started_at and call.reached_its_tool]
        is_one_round = len({call.round_id for call in calls}) == 1
        return is_one_round and len(starts) == len(calls) and max(starts) - min(starts) < SAME_MOMENT

    @property
    def titles(self) -> str:
        return ", ".join(dict.fromkeys(each.title for each in self.calls))

    @property
    def folds(self) -> bool:
        """A long trace of a turn that ended well. Anything that went wrong stays in sight."""
        has_ended_well = self.trace.turn.status == "done" and self.trace.answer_round is not None
        if not has_ended_well or len(self.calls) <= LONG_TRACE_CALLS:
            return False
        return all(each.call.status == "succeeded" and not each.is_incomplete for each in self.calls)

    @property
    def failures(self) -> int:
        return sum(call.status == "failed" for call in self.trace.calls)

    @property
    def tokens(self) -> int | None:
        usage = self.trace.usage
        return sum(usage) if usage else None

    @property
    def undecided(self) -> list[CallPresenter]:
        return [each for each in self.calls if each.call.is_undecided]

    @property
    def with_files(self) -> list[CallPresenter]:
        return [each for each in self.calls if each.has_files_or_losses]

    @property
    def reasoning(self) -> str:
        round_ = self.trace.answer_round
        return self.trace.said(round_).reasoning if round_ else ""

    @property
    def answer(self) -> SafeString:
        round_ = self.trace.answer_round
        text = self.trace.said(round_).text if round_ else ""
        marks = self.trace.turn.marks
        if round_ and round_.structured and round_.succeeded:
            data = values.formatted(structure(unfenced(text)) or text, complete=True, marks=marks)
            return SafeString(f'<div class="data">{data}</div>')
        return markdown.render(text, marks=marks)

    @property
    def unsourced(self) -> list[str]:
        return without_a_source(self.trace.turn.marks)

    @property
    def citations(self) -> list[dict[str, str]]:
        return [citation for round_ in self.trace.rounds for citation in round_.citations]

    @property
    def model(self) -> str:
        return self.trace.rounds[-1].model if self.trace.rounds else ""

    @property
    def cause(self) -> str:
        return str(wording.CAUSES.get(self.trace.turn.cause, ""))

    @property
    def notes(self) -> Iterator[str]:
        rounds = self.trace.rounds
        choice = self.trace.turn.tool_choice
        first = next((round_ for round_ in rounds if round_.succeeded), None)
        skipped = rounds[-1].skipped_turns if rounds else 0
        if skipped:
            yield ngettext(
                "To fit its context, the model no longer saw the first turn.",
                "To fit its context, the model no longer saw the first %(count)d turns.",
                skipped,
            ) % {"count": skipped}
        if first:
            yield from (str(note) for name, note in wording.WORKAROUNDS.items() if name in first.workarounds)
            if not _complies(choice, [call.name for call in self.trace.calls_of(first)]):
                yield _("The model did not follow the tool choice “%(choice)s”.") % {"choice": choice}
        if self.trace.turn.status == "done" and self.trace.answer_round is None:
            yield _("The imported log has no answer here.")
        if rounds and rounds[-1].finish_reason in CUT_ENDINGS and self.trace.is_final(rounds[-1]):
            yield _("The answer was cut off at the model's token limit.")

    @property
    def version(self) -> dict[str, int | None] | None:
        if len(self.versions) < 2:
            return None
        at = self.versions.index(self.trace.turn.pk)
        padded = [None, *self.versions, None]
        return {"number": at + 1, "count": len(self.versions), "previous": padded[at], "next": padded[at + 2]}


def _complies(choice: str, called: list[str]) -> bool:
    match choice:
        case "auto":
            return True
        case "none":
            return not called
        case "required":
            return bool(called)
    return choice in called

"""Goes through turns in order, and marks each call and answer by what came before it. It saves nothing."""

import operator
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain

from django.conf import settings

from conversations.llm.literals import unfenced
from conversations.llm.reply import CUT_ENDINGS
from conversations.marking.definitions import Definitions
from conversations.marking.reader import Fetch, Reader
from conversations.marking.repetition import CallsSoFar
from conversations.models import Round, ToolCall, Trace
from conversations.models.flags import Flag
from conversations.sources import marks, mentions
from conversations.sources.branch import Branch
from conversations.sources.mentions import Mention
from conversations.sources.wanted import Wanted

LEAST_CLOSE_CHARS = 100_000
# The provider shows these tools' findings to the model, and not to us.
UNREADABLE_TOOLS = ("web_search",)
ANSWER_FIELDS = ("marks", "unsourced", "answered_by")


class Marker:
    def __init__(self, fetch: Fetch = operator.call) -> None:
        self.reader = Reader(fetch)
        self.definitions = Definitions(partial(self.reader.snapshot, "tools"))

    def mentions_in_call(self, call: ToolCall, round_: Round) -> list[Mention]:
        found = [] if call.freeform else mentions.in_data(call.arguments)
        choices = self.definitions.choices(call, round_) if found else set()
        return [mention for mention in found if mention.within not in choices]

    def mark(self, traces: Sequence[Trace], calls: Sequence[ToolCall], answered: Sequence[Trace]) -> bool:
        """`traces` is depth first. Returns False if turns before the first could change the marks much."""
        rounds = {round_.pk: round_ for trace in traces for round_ in trace.rounds}
        # By identity, since a new call has no id yet.
        in_calls = {id(call): self.mentions_in_call(call, rounds[call.round_id or 0]) for call in calls}
        may_have_results = any(trace.calls for trace in traces) or traces[0].turn.depth > 0
        in_answers = {trace: _mentions_in_answer(trace) if may_have_results else [] for trace in answered}
        wanted = Wanted(chain(*in_calls.values(), *in_answers.values()))
        branch = Branch(wanted, max(LEAST_CLOSE_CHARS, settings.MAX_RESULT_CHARS_TO_MODEL))
        so_far = CallsSoFar()
        prompts: dict[str, int] = {}
        for trace in traces:
            depth = trace.turn.depth
            branch.go_back_to(depth)
            so_far.go_back_to(depth)
            while prompts and next(reversed(prompts.values())) >= depth:
                prompts.popitem()
            for number, round_ in enumerate(trace.rounds):
                if round_.prompt_id not in prompts:
                    prompts[round_.prompt_id] = depth
                    branch.add(self.reader.prompt(trace, number))
            branch.add(self.reader.question(trace))
            self._go_through_calls(trace, branch, so_far, in_calls)
            if trace in in_answers:
                _mark_answer(trace, branch.marks_for(in_answers[trace]) if so_far.first_made else [])
        return not wanted.keys or (bool(so_far.first_made) and branch.has_found_all)

    def _go_through_calls(
        self, trace: Trace, branch: Branch, so_far: CallsSoFar, in_calls: dict[int, list[Mention]]
    ) -> None:
        # The provider's own calls end within its reply, so each is a source for what follows it.
        steps: defaultdict[tuple[int | None, bool, int], list[int]] = defaultdict(list)
        for number, call in enumerate(trace.calls):
            steps[call.round_id, not call.is_hosted, number if call.is_hosted else 0].append(number)
        rounds = {round_.pk: round_ for round_ in trace.rounds}
        for _, numbers in sorted(steps.items()):
            for call in (trace.calls[number] for number in numbers):
                is_repeated = so_far.add(call.name, call.arguments, trace.turn.depth)
                if id(call) in in_calls:
                    call.marks = branch.marks_for(in_calls[id(call)]) or None
                    call.flags = self._flags(call, rounds[call.round_id or 0], is_repeated).value
            for number in numbers:
                self._add_results(trace, number, branch)

    def _add_results(self, trace: Trace, number: int, branch: Branch) -> None:
        call = trace.calls[number]
        if call.is_open and not call.is_hosted:
            return
        # A hosted call is open only while its reply is being saved. The model has read its result already.
        is_unreadable = call.is_hosted and (call.is_open or call.name in UNREADABLE_TOOLS)
        for source in self.reader.results(trace, number):
            branch.add(source, is_readable=not is_unreadable)

    def _flags(self, call: ToolCall, round_: Round, is_repeated: bool) -> Flag:
        flags = Flag.REPEATED if is_repeated else Flag(0)
        if marks.without_a_source(call.marks):
            flags |= Flag.UNSOURCED
        if self.definitions.rule_out(call, round_):
            flags |= Flag.INVALID
        return flags


def _mentions_in_answer(trace: Trace) -> list[Mention]:
    round_ = trace.answer_round
    if round_ is None or round_.message_id is None:
        return []
    text = trace.said(round_).text
    if round_.structured and round_.succeeded:
        return mentions.in_data(unfenced(text))
    return mentions.in_answer(text, is_cut=not round_.succeeded or round_.finish_reason in CUT_ENDINGS)


def _mark_answer(trace: Trace, found: list[marks.Mark]) -> None:
    turn = trace.turn
    round_ = trace.answer_round
    turn.marks = found or None
    turn.unsourced = len(marks.without_a_source(found))
    turn.answered_by = round_.model if round_ and round_.message_id else ""

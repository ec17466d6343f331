"""Any history of people's and the machine's actions keeps the rules of whose tag it is."""

from dataclasses import dataclass, field
from itertools import pairwise

from django.db import transaction
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import tagger
from tagger.models import Run
from tagger.runs import lifecycle
from tagger.runs.batches import run_inline
from tagger.training.dataset import labelled_keys
from tests.admin.moderators import make_user
from tests.hosts.forum.models import Project

NAMES = ["Bitcoin", "Volcano", "Vaccine"]
names = st.sampled_from(NAMES)


people = st.sampled_from(["first", "second"])


@dataclass
class Said:
    """What people did about one tag."""

    #: "kept", "rejected", "conflict", "vanished", or "" while it is the machine's.
    stance: str = ""
    #: The decisions behind that, by person, and the stance that is left once they are all undone.
    backers: dict = field(default_factory=dict)
    before: str | None = None


class Ownership(RuleBasedStateMachine):
    """Follows what people did to one question, and never looks at the ledger to know it."""

    host = None

    @initialize(title=names, given=st.sets(names, max_size=2), in_a_form=st.booleans())
    def ask(self, title, given, in_a_form):
        self.history = transaction.atomic()
        self.history.__enter__()
        if in_a_form:
            self.question = self.host.open_form()(*given, title=title)
        else:
            self.question = self.host.ask(title)
            tagger.drain()
            self.host.add(self.question, *given)
            tagger.drain()
        self.question = self.host.fetch(self.question)
        self.tournament = Project.objects.create(name="Bitcoin", type="tournament")
        self.question.projects.add(self.tournament)
        self.said = {name: Said("kept" * (name in given)) for name in NAMES}
        self.touched, self.applied_once = bool(given), set()
        self.last_run = self.form = None

    def teardown(self):
        if hasattr(self, "history"):
            transaction.set_rollback(True)
            self.history.__exit__(None, None, None)

    def linked(self):
        return set(self.question.projects.filter(type="category").values_list("name", flat=True))

    def having(self, *stances):
        return {name for name, said in self.said.items() if said.stance in stances}

    def decided(self, name, accepted, by=None, decision=None):
        """Without `by` it is a form's decision, which this test never undoes."""
        said, stance = self.said[name], "kept" if accepted else "rejected"
        if said.stance != stance:
            said = self.said[name] = Said(stance, before=said.stance)
        if by is None or said.before == "conflict":
            said.before = None
        if decision:
            said.backers[by] = decision
        self.touched = True

    @rule(title=names)
    def edit(self, title):
        self.host.edit(self.question, title)

    @rule()
    def drain(self):
        tagger.drain()

    @rule()
    def sweep(self):
        tagger.sweep()

    @rule()
    def retag(self):
        self.last_run = lifecycle.start_retag(self.host.source, wake=False)
        lifecycle.release_prepared(self.host.source, wake=False)
        self.last_run.refresh_from_db()
        run_inline(self.last_run)
        if self.question.title not in self.having("rejected", "vanished"):
            assert self.question.title in self.linked()

    @precondition(lambda self: self.last_run)
    @rule()
    def undo_run(self):
        tagger.undo(self.last_run, inline=True)
        self.last_run = None

    @rule(name=names, accepted=st.booleans(), by=people)
    def review(self, name, accepted, by):
        said = self.said[name]
        is_repeated = by in said.backers and said.stance == ("kept" if accepted else "rejected")
        decision = (tagger.accept if accepted else tagger.reject)(self.question, self.host.tag(name), by)
        assert decision is None if is_repeated else decision or said.before is None
        self.decided(name, accepted, by, decision)

    def undoable(self):
        return [(name, by) for name, s in self.said.items() if s.before is not None for by in s.backers]

    @precondition(undoable)
    @rule(choice=st.integers(0, 5))
    def undo_decision(self, choice):
        name, by = self.undoable()[choice % len(self.undoable())]
        said = self.said[name]
        tagger.undo(said.backers.pop(by))
        if not said.backers:
            self.said[name] = Said(said.before)

    @rule(name=names)
    def link_with_no_person_named(self, name):
        tagger.sweep()
        tagger.drain()
        stance = self.said[name].stance
        if name not in self.linked() and (stance == "rejected" or (not stance and name in self.applied_once)):
            self.host.add(self.question, name)
            tagger.drain()
            self.said[name] = Said(stance and "conflict")

    @rule(pair=st.permutations(NAMES))
    def merge_and_undo_it(self, pair):
        tagger.sweep()
        tagger.drain()
        (old, new, _), links, states = pair, self.linked(), self.host.states(self.question)
        tagger.merge_tags(old, new, source=self.host.source)
        stays_rejected = self.said[new].stance == "rejected"
        assert (new in self.linked()) == (new in links or (old in links and not stays_rejected))
        tagger.undo(Run.objects.filter(kind="merge").latest("pk"), inline=True)
        assert (self.linked(), self.host.states(self.question)) == (links, states)

    @rule()
    def open_form(self):
        self.form = self.linked(), self.host.open_form(self.question, offering=self.host.source.tags())

    @precondition(lambda self: self.form)
    @rule(toggled=st.sets(names, max_size=2))
    def submit_form(self, toggled):
        (shown, submit), self.form = self.form, None
        submit(*(shown ^ toggled), user=self.moderator)
        for name in toggled:
            self.decided(name, name not in shown)

    @rule(name=names)
    def delete_link_behind_our_back(self, name):
        tagger.drain()
        if name in self.linked():
            self.host.source.relation.remove("default", [(self.question.pk, self.host.tag(name).pk)])
            self.said[name] = Said("rejected" if self.said[name].stance == "conflict" else "vanished")

    @rule(worker_looks=st.booleans())
    def clear_and_add_back(self, worker_looks):
        tags = list(self.question.projects.all())
        self.question.projects.clear()
        if worker_looks:
            tagger.drain()
        self.question.projects.add(*tags)

    @invariant()
    def peoples_decisions_stand(self):
        linked = self.linked()
        assert self.having("kept", "conflict") <= linked
        assert not linked & self.having("rejected", "vanished")
        states = self.host.states(self.question)
        assert all(states[name] in ("rejected", "conflict") for name in self.having("rejected", "conflict"))
        self.applied_once |= linked & self.having("")

    @invariant()
    def the_machine_never_labels(self):
        theirs = {
            name for name, state in self.host.states(self.question).items() if state in ("given", "accepted")
        }
        assert theirs <= self.having("kept", "vanished")
        assert self.touched or not labelled_keys(self.host.source)

    @invariant()
    def links_outside_the_vocabulary_stay(self):
        assert self.tournament in self.question.projects.all()


def test_the_rules_hold_through_any_history(forum):
    Ownership.host, Ownership.moderator = forum, make_user("moderator", "change_assignment")
    run_state_machine_as_test(
        Ownership, settings=settings(max_examples=25, stateful_step_count=18, phases=[Phase.generate])
    )


class WithParents(Ownership):
    """The same, where Vaccine is under Volcano, which is under Bitcoin."""

    merge_and_undo_it = None  # a merge changes the tree

    @invariant()
    def a_tag_has_its_ancestors_unless_a_person_took_them_off(self):
        tagger.sweep()
        tagger.drain()
        linked, theirs = self.linked(), self.having("rejected", "vanished")
        above = set(NAMES[: max(map(NAMES.index, linked), default=0)])
        implied = self.host.assignments(self.question).filter(state="applied", reason="implied")
        assert set(implied.values_list("tag__name", flat=True)) <= above
        assert above - theirs <= linked
        self.applied_once |= linked & self.having("")


def test_they_hold_with_parents(forum):
    tagger.configure_tags({forum.tag(tag): {"parent": above} for above, tag in pairwise(NAMES)})
    Ownership.host, Ownership.moderator = forum, make_user("moderator", "change_assignment")
    run_state_machine_as_test(
        WithParents, settings=settings(max_examples=12, stateful_step_count=14, phases=[Phase.generate])
    )

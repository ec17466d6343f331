"""Any history of people's and the machine's actions keeps the rules of whose tag it is."""

from django.db import transaction
from hypothesis import settings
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
from tagger.pipeline.bulk import runs
from tagger.pipeline.bulk.batches import run_inline
from tagger.pipeline.learning.examples import labelled_keys
from tests.hosts.forum.models import Project

NAMES = ["Bitcoin", "Volcano", "Vaccine"]
names = st.sampled_from(NAMES)


class Ownership(RuleBasedStateMachine):
    """Follows what people did to one question, and never looks at the ledger to know it."""

    host = None

    @initialize(title=names, given=st.sets(names, max_size=2))
    def ask(self, title, given):
        self.history = transaction.atomic()
        self.history.__enter__()
        self.question = self.host.open_form()(*given, title=title)
        self.tournament = Project.objects.create(name="Bitcoin", type="tournament")
        self.question.projects.add(self.tournament)
        self.kept, self.rejected, self.vanished = set(given), set(), set()
        self.touched = bool(given)
        self.last_decision = self.last_run = self.form = None

    def teardown(self):
        if hasattr(self, "history"):
            transaction.set_rollback(True)
            self.history.__exit__(None, None, None)

    def linked(self):
        return set(self.question.projects.filter(type="category").values_list("name", flat=True))

    def decided(self, name, accepted):
        (self.kept.add if accepted else self.kept.discard)(name)
        (self.rejected.discard if accepted else self.rejected.add)(name)
        self.vanished.discard(name)
        self.touched, self.last_decision = True, None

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
        self.last_run = runs.start_retag(self.host.source, wake=False)
        runs.release_prepared(self.host.source, wake=False)
        self.last_run.refresh_from_db()
        run_inline(self.last_run)
        if self.question.title not in self.rejected | self.vanished:
            assert self.question.title in self.linked()

    @precondition(lambda self: self.last_run)
    @rule()
    def undo_run(self):
        tagger.undo(self.last_run, inline=True)
        self.last_run = None

    @rule(name=names, accepted=st.booleans())
    def review(self, name, accepted):
        before = set(self.kept), set(self.rejected), set(self.vanished)
        decision = (tagger.accept if accepted else tagger.reject)(self.question, self.host.tag(name))
        self.decided(name, accepted)
        self.last_decision = decision and (decision, before)

    @precondition(lambda self: self.last_decision)
    @rule()
    def undo_decision(self):
        decision, (self.kept, self.rejected, self.vanished) = self.last_decision
        tagger.undo(decision)
        self.last_decision = None

    @rule()
    def open_form(self):
        self.form = self.linked(), self.host.open_form(self.question, offering=self.host.source.tags())

    @precondition(lambda self: self.form)
    @rule(toggled=st.sets(names, max_size=2))
    def submit_form(self, toggled):
        (shown, submit), self.form = self.form, None
        submit(*(shown ^ toggled))
        for name in toggled:
            self.decided(name, name not in shown)

    @rule(name=names)
    def delete_link_behind_our_back(self, name):
        tagger.drain()
        if name in self.linked():
            self.host.source.relation.remove("default", [(self.question.pk, self.host.tag(name).pk)])
            self.kept.discard(name)
            self.vanished.add(name)
            self.last_decision = None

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
        assert self.kept <= linked
        assert not linked & (self.rejected | self.vanished)
        states = self.host.states(self.question)
        assert all(states[name] == "rejected" for name in self.rejected)

    @invariant()
    def the_machine_never_labels(self):
        theirs = {
            name for name, state in self.host.states(self.question).items() if state in ("given", "accepted")
        }
        assert theirs <= self.kept | self.vanished
        assert self.touched or not labelled_keys(self.host.source)

    @invariant()
    def links_outside_the_vocabulary_stay(self):
        assert self.tournament in self.question.projects.all()


def test_the_rules_hold_through_any_history(forum):
    Ownership.host = forum
    run_state_machine_as_test(Ownership, settings=settings(max_examples=40, stateful_step_count=14))

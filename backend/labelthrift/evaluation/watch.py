"""Watch the team: each person's quality, who needs help, which labels are wrong, what to check."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelthrift.evaluation import team
from labelthrift.evaluation.annotator_quality import team_quality, with_quality
from labelthrift.evaluation.comparisons import TIE, Comparisons
from labelthrift.evaluation.concerns import suspicions
from labelthrift.evaluation.judged import judged_facets
from labelthrift.evaluation.mends import to_mend
from labelthrift.evaluation.recheck import sureness_of, to_recheck
from labelthrift.evaluation.records import Measurement
from labelthrift.evaluation.spot_checks import ENOUGH, spot_checks
from labelthrift.evaluation.work_log import WorkLog

# Until colleagues have shown that somebody errs, the model's doubt of them counts only this much.
UNCONFIRMED = 0.5


def with_team(figures: Measurement, log: WorkLog, asked: Sequence[int]) -> Measurement:
    """Add all that is said of people. `asked` are the spot checks that were served so far."""
    work = log.work
    facets = judged_facets(log)
    sureness = sureness_of(log, facets)
    compared = Comparisons(log, facets, sureness)
    suspected = list(suspicions(log, facets, compared))
    people = tuple(
        with_quality(person, log, facets, compared, suspected) for person in team.people(log)
    )

    # A weak model lays its own mistakes on people, so its doubt counts as far as it is borne out.
    # Where too little is known of somebody, the team's figure says what mending would bring.
    confirmed = np.full(len(sureness), compared.confirmed_share(np.flatnonzero(~work.is_by_lead)))
    believed = np.full(len(sureness), UNCONFIRMED)
    enough = log.pool.needed(ENOUGH)
    for person in (person for person in people if person.compared >= enough or person.errs):
        of_person = np.flatnonzero(work.people == person.id)
        confirmed[of_person] = compared.confirmed_share(of_person)
        if person.errs:
            believed[of_person] = confirmed[of_person].clip(UNCONFIRMED, 1)
    believed[compared.is_compared | work.is_unread] = 1
    sureness = 1 - believed * (1 - sureness)
    sureness[compared.is_compared & ~compared.differences.any(axis=1)] = 1
    sureness[compared.is_tied] = TIE
    # The papers' methods take every label as given.
    is_as_given = log.settings.is_as_published(log.pool.recipe)
    # Colleagues prove that a run is unread. Of that run, only the work that they or the model
    # contradict is set aside, since the rest may be right.
    contradictions = [facet.is_contradicted() for facet in facets]
    seems_wrong = np.any([compared.is_blamed, *contradictions], axis=0)
    unread = (run.places for run in suspected if run.concern == "unread" and run.is_proven)
    return replace(
        figures,
        people=people,
        team_quality=team_quality(log, compared, people),
        mends=to_mend(log, facets, confirmed.clip(work.is_unread, 1) * compared.modelled_errors),
        recheck=to_recheck(log, facets, sureness),
        spot_checks=() if is_as_given else spot_checks(log, compared, suspected, asked),
        unread=tuple(
            work.submitted[place].id
            for places in (() if is_as_given else unread)
            for place in places[seems_wrong[places]].tolist()
        ),
        sureness={
            judgement.id: round(sure, 3)
            for judgement, sure in zip(work.submitted, sureness.tolist(), strict=True)
            if not np.isnan(sure)
        },
    )

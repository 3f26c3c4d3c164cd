"""Ingestion of votes, from a column for each voter or a row for each vote."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.dataset.rows import SIDES, Rows
from tasks.duplicates.result import Duplicates
from tasks.engine.results import Result
from tasks.engine.tables import CODE, COUNT, NUMBER, SHARE, TEXT, Column, Table
from tasks.io.alike import class_named
from tasks.io.formats import read_sheet
from tasks.io.patterns import matching
from tasks.io.proportion import too_many
from tasks.io.text import concatenate, encode, locate
from tasks.methods.voting import Ballots
from tasks.paths import Source
from tasks.problems import DataError, Notice, a_few, counted
from tasks.settings.sections import DataSettings, VoteSettings
from tasks.summary import Confusion, Voter, VoteSummary
from tasks.votes.counting import Count, confusions

MOST_UNREAD = 1000
# In the summary.
LISTED_VOTERS, LISTED_MISTAKES = 50, 10


class BallotTable(Table):
    """Each vote."""

    name = "ballots"
    row = Column(CODE)
    voter = Column(CODE)
    answer = Column(CODE)


class VoterTable(Table):
    """Each voter, by the low end of its accuracy, with `[votes]`."""

    name, published = "voters", True
    voter = Column(TEXT, filled=True)
    votes = Column(COUNT, "its answers that name a class")
    unread = Column(COUNT, "its answers that name none")
    accuracy = Column(NUMBER, "of its votes on the labelled rows; null without any", within=SHARE)
    low = Column(NUMBER, "of its 95% interval")
    high = Column(NUMBER)


class ConfusionTable(Table):
    """Each voter, class and other class that it gave to labelled rows of that class."""

    name, published = "stages/confusions", True
    voter = Column(TEXT, filled=True)
    label = Column(TEXT, "the true class")
    vote = Column(TEXT)
    rows = Column(COUNT)


class UnreadTable(Table):
    """Each of the 1,000 commonest answers that name no class."""

    name, published = "stages/unread_votes", True
    answer = Column(TEXT, "its first 200 characters", filled=True)
    times = Column(COUNT)


class Votes(Result):
    stage = "votes"
    cast: BallotTable
    voters: VoterTable
    confusions: ConfusionTable
    unread: UnreadTable
    saw_all: bool
    # The classes of data.classes that no labelled row has.
    other_classes: list[str]
    summary: VoteSummary

    def ballots(self, rows: Rows) -> Ballots:
        cast, sizes = self.cast, (rows.total, self.summary.voters, len(rows.classes))
        return Ballots(cast.row, cast.voter, cast.answer, *sizes, self.saw_all)


def read_votes(
    rows: Rows,
    duplicates: Duplicates,
    files: list[Source],
    settings: VoteSettings,
    data: DataSettings,
) -> Votes:
    classes = rows.require_classes()
    others = [name for name in data.classes if class_named(name, classes) not in classes]
    count, notices = Count(classes, others, data.missing), list[Notice]()
    if settings.columns:
        names = _from_columns(count, rows, settings, data)
    else:
        names, notices = _from_files(count, rows, files, settings, data)
    truth = np.where(duplicates.left_out(rows), -1, rows.table.label)
    ballots, voters = count.close(names, truth, saw_all=bool(settings.columns))
    unread = pd.DataFrame(count.unread.most_common(MOST_UNREAD), columns=["answer", "times"])
    mistakes = confusions(ballots, truth, names, classes)
    return Votes(
        cast=BallotTable({"row": ballots.row, "voter": ballots.voter, "answer": ballots.answer}),
        voters=VoterTable(voters),
        confusions=ConfusionTable(mistakes),
        unread=UnreadTable(unread),
        saw_all=ballots.saw_all,
        other_classes=others,
        summary=_summary(voters, mistakes, count),
        notices=notices + count.notices(voters),
    )


def _summary(voters: pd.DataFrame, mistakes: pd.DataFrame, count: Count) -> VoteSummary:
    best = voters[:LISTED_VOTERS].rename(columns={"voter": "name"})
    by_pair = mistakes.groupby(["label", "vote"])
    return VoteSummary(
        voters=len(voters),
        votes=voters.votes.sum(),
        unread=voters.unread.sum(),
        ranked=[Voter(**row) for row in best.replace({np.nan: None}).to_dict("records")],
        confusions=[
            Confusion(
                label=pair[0],
                vote=pair[1],
                votes=votes,
                voters=by_pair.get_group(pair).voter[:3].tolist(),
            )
            for pair, votes in by_pair.rows.sum().nlargest(LISTED_MISTAKES).items()
        ],
        unread_answers=dict(count.unread.most_common(LISTED_MISTAKES)),
    )


def _from_columns(
    count: Count, rows: Rows, settings: VoteSettings, data: DataSettings
) -> list[str]:
    sheets = [rows.sheet(rows.paths[side], data) for side in SIDES]
    for written, pattern in zip(settings.columns, settings.patterns, strict=True):
        if not matching(pattern, rows.voters, ignore_case=True):
            raise DataError(
                f"No column of {sheets[0].path} fits {written!r} (votes.columns). Its columns: "
                f"{a_few(sheets[0].columns, 12)}. The labelled rows need votes too, to judge "
                "the voters by."
            )
    for voter, column in enumerate(columns := sorted(rows.voters)):
        for side, sheet in zip(SIDES, sheets, strict=True):
            answers = sheet.text(sheet.require(column, "votes.columns"))
            count.add(answers, np.arange(rows.total)[rows.side(side)], voter)
    names = [rows.voters[column] for column in columns]
    return names if len(set(names)) == len(names) else columns


def _from_files(
    count: Count, rows: Rows, files: list[Source], settings: VoteSettings, data: DataSettings
) -> tuple[list[str], list[Notice]]:
    names = {
        "votes.id": settings.id or str(data.id),
        "votes.voter": settings.voter,
        "votes.answer": settings.answer,
    }
    parts: list[list[pa.ChunkedArray]] = []
    for file in files:
        sheet = read_sheet(file.path, list(names.values()), data)
        item, voter, answer = (sheet.require(name, setting) for setting, name in names.items())
        parts.append([sheet.ids(item), sheet.ids(voter), sheet.text(answer)])
        if (
            nameless := parts[-1][1].is_null().to_numpy() & parts[-1][2].is_valid().to_numpy()
        ).any():
            raise sheet.error(voter, nameless, "names no voter")
    ids, voters, answers = map(concatenate, zip(*parts, strict=True))
    row, (code, voter_names) = locate(ids, rows.table.id), encode(voters)
    # A worker who answers a row twice has changed their mind, so the last answer counts.
    used = (
        (row >= 0)
        & (code >= 0)
        & ~pd.Series(row * len(voter_names) + code).duplicated(keep="last").to_numpy()
    )
    count.add(answers.filter(used), row[used], code[used])
    if not (unknown := int(np.sum(row < 0))):
        return voter_names.to_pylist(), []
    message = (
        f"{counted(unknown, 'vote')} in {a_few(file.path for file in files)} are for ids that no "
        f"table has, and are left out: {a_few(ids.filter(row < 0)[:6].to_pylist())}."
    )
    action = "Check votes.id, and that the files in [votes] are up to date."
    notice = Notice("unknown-ids", message, stops=too_many(unknown, len(row)), action=action)
    return voter_names.to_pylist(), [notice]

"""Where each taught model stands: whether it exists, whether its fit is up to date, and that fit's report."""

from dataclasses import dataclass

from sqlalchemy import exists, select, update

from actiond.models.cards import Card
from actiond.schema.examples import FitReport
from actiond.storage.database import Database, Transaction, parse_record
from actiond.storage.tables.models import models, teaching


@dataclass(frozen=True)
class State:
    """The defaults are those of a name never used, and of a model that release 0.1 stored."""

    base: str | None = None
    removals: int = 0
    changes: int = 0
    fitted_changes: int = 0
    has_report: bool = False

    @property
    def is_outdated(self) -> bool:
        return self.changes != self.fitted_changes


class States:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def models(self) -> list[str]:
        found = await self._database.execute(select(teaching.c.model).where(teaching.c.base.is_not(None)))
        return list(found.scalars())

    async def get(self, model: str) -> State:
        query = select(*teaching.c["base", "removals", "changes", "fitted_changes"], teaching.c.report.is_not(None))
        row = (await self._database.execute(query.where(teaching.c.model == model))).first()
        return State(*row) if row else State()

    async def create(self, model: str, base: str) -> bool:
        """False if it exists already."""
        async with self._database.transaction() as transaction:
            await _add_row(transaction, model)
            unused = update(teaching).where(teaching.c.model == model, teaching.c.base.is_(None))
            return bool((await transaction.execute(unused.values(base=base))).rowcount)

    async def report(self, model: str) -> FitReport | None:
        stored = (await self._database.execute(select(teaching.c.report).where(teaching.c.model == model))).scalar()
        return parse_record(FitReport, stored, f"report of {model}") if stored else None

    async def record_fit(self, card: Card, report: FitReport, changes: int) -> None:
        """`changes` is the count from before the examples were read. A fit that was overtaken is not recorded."""
        is_served = exists().where(models.c.name == card.name, models.c.card == card.model_dump_json())
        row = update(teaching).where(teaching.c.model == card.name, is_served)
        async with self._database.transaction() as transaction:
            await _add_row(transaction, card.name)
            await transaction.execute(row.values(fitted_changes=changes, report=report.model_dump_json()))


async def count_change(transaction: Transaction, model: str, *, base: str | None = None) -> int:
    """Note a change to a model's examples, and give its `removals`. Call it first: it holds off a removal."""
    await _add_row(transaction, model)
    row = update(teaching).where(teaching.c.model == model)
    counted = row.values(changes=teaching.c.changes + 1, base=base or teaching.c.base)
    return int((await transaction.execute(counted.returning(teaching.c.removals))).scalar_one())


async def count_removal(transaction: Transaction, model: str) -> None:
    await _add_row(transaction, model)
    row = update(teaching).where(teaching.c.model == model)
    await transaction.execute(row.values(removals=teaching.c.removals + 1, base=None, report=None))


async def _add_row(transaction: Transaction, model: str) -> None:
    insert = transaction.insert(teaching).values(model=model, removals=0, changes=0, fitted_changes=0)
    await transaction.execute(insert.on_conflict_do_nothing())

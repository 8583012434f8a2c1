"""Fencing: a process that has lost its lease without noticing, say while it was frozen, can write nothing more."""

from dataclasses import dataclass, field

from sqlalchemy import update
from ulid import ULID

from actiond.core.errors import ConflictError
from actiond.storage.database import Transaction
from actiond.storage.tables.cameras import fences


class LeaseLostError(ConflictError):
    pass


@dataclass(frozen=True)
class Fence:
    """One holder's right to write about the thing called `name`."""

    name: str
    holder: str = field(default_factory=lambda: str(ULID()))

    async def take(self, transaction: Transaction) -> None:
        """Shut out every earlier holder."""
        insert = transaction.insert(fences).values(name=self.name, holder=self.holder)
        await transaction.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"holder": self.holder}))

    async def check(self, transaction: Transaction) -> None:
        """Refuse to go on if there is a later holder. Being a write, this keeps one out until the transaction ends."""
        ours = update(fences).where(fences.c.name == self.name, fences.c.holder == self.holder)
        if not (await transaction.execute(ours.values(holder=self.holder))).rowcount:
            raise LeaseLostError(f"Another worker has taken over {self.name}.")

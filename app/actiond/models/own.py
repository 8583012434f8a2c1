"""The models that users have taught, trained or imported: cards in the database, and weights among the blobs."""

from sqlalchemy import delete, insert, select

from actiond.core.errors import ConflictError
from actiond.models.cards import Card
from actiond.storage.blobs import Blobs
from actiond.storage.database import Database, parse_record
from actiond.storage.tables.models import fits, models


class OwnModels:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database, self._blobs = database, blobs

    async def cards(self) -> list[Card]:
        rows = await self._database.execute(select(models).order_by(models.c.name))
        return [card for row in rows if (card := parse_record(Card, row.card, f"model {row.name}"))]

    async def find(self, name: str) -> Card | None:
        return (await self._find(name))[0]

    async def weights(self, card: Card) -> bytes:
        stored, key = await self._find(card.name)
        if stored and stored.weights == card.weights and (weights := await self._blobs.get(key)):
            return weights
        raise ConflictError(f"The model {card.name} was changed or removed just now. Try again.")

    async def begin_fit(self, name: str) -> int:
        """A number that ranks this fit among the model's others. Take it before reading the examples."""
        inserted = await self._database.execute(insert(fits).values(model=name).returning(fits.c.number))
        return int(inserted.scalar_one())

    async def finish_fit(self, number: int, card: Card, weights: bytes) -> None:
        """Serve the fit, unless one that began later has finished, or the model was removed meanwhile."""
        key = f"weights/{card.name}/{number}-{card.weights}"
        await self._blobs.put(key, weights)
        served, unused_key = await self._replace(number, card, key)
        if unused_key:
            await self._blobs.delete(unused_key)
        if not served and await self.find(card.name) != card:
            raise ConflictError(f"{card.name} was fitted again or removed meanwhile, so this fit was not kept.")

    async def remove(self, name: str) -> None:
        async with self._database.transaction() as transaction:
            await transaction.execute(delete(fits).where(fits.c.model == name))
            await transaction.execute(delete(models).where(models.c.name == name))
        await self._blobs.clear(f"weights/{name}")

    async def _find(self, name: str) -> tuple[Card | None, str]:
        """A model's card, and the key of its weights."""
        row = (await self._database.execute(select(models).where(models.c.name == name))).first()
        return (parse_record(Card, row.card, f"model {name}"), row.weights_key) if row else (None, "")

    async def _replace(self, number: int, card: Card, key: str) -> tuple[bool, str | None]:
        """Whether `card` is the model now, and the key of the weights that are no longer needed."""
        async with self._database.transaction() as transaction:
            if not (await transaction.execute(delete(fits).where(fits.c.number == number))).rowcount:
                return False, key
            await transaction.execute(delete(fits).where(fits.c.model == card.name, fits.c.number < number))
            previous = delete(models).where(models.c.name == card.name).returning(models.c.weights_key)
            previous_key = (await transaction.execute(previous)).scalar()
            await transaction.execute(
                insert(models).values(name=card.name, card=card.model_dump_json(), weights_key=key)
            )
        return True, previous_key

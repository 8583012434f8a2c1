"""Run one job under its lease, and decide what each kind of failure means for it."""

import asyncio
import errno
import logging
import time
from contextlib import suppress

from ulid import ULID

from actiond.core import metrics
from actiond.core.concurrency import patiently
from actiond.core.errors import ActiondError, CrashError, UnavailableError
from actiond.core.logs import request_id
from actiond.jobs.dispatch import MAX_TRIES
from actiond.jobs.ledger import Attempt
from actiond.jobs.orders import IndexOrder, JobResult
from actiond.jobs.uploads import NoRoomError
from actiond.recognition.pool import Priority
from actiond.services import Services
from actiond.storage.broker.leases import exclusively
from actiond.worker.runner import Runner

MAX_ATTEMPTS = 5
"""Starts of one job. A job that kills its decoder is tried `MAX_TRIES` times; the rest allow for restarts."""
NO_ROOM_PAUSES_S = (2, 4, 8, 16, 30)
"""How long a video that is too large for the free space waits for more, before its job fails."""

log = logging.getLogger(__name__)


class RunningJob:
    def __init__(self, services: Services, runner: Runner, id: str) -> None:
        self._ledger, self._broker, self._runner, self._id = services.ledger, services.broker, runner, id
        self._progress = 0.0
        self._waited_s = max(time.time() - ULID.from_str(id).timestamp, 0)

    async def run(self) -> None:
        """Return when the job has ended, or is another worker's, or must be queued again."""
        request_id.set(self._id)
        await exclusively(self._broker, self._id, self._run_attempts, wanted=self._report)

    async def _carry_out(self, attempt: Attempt) -> JobResult:
        """Each kind of order is dispatched here."""
        if isinstance(attempt.order, IndexOrder):
            return await self._runner.index(self._id, attempt.order, self._set_progress)
        result = await self._runner.classify(attempt.order, Priority.JOB, self._set_progress)
        result.id = self._id
        result.timing_ms.queue = round(self._waited_s * 1000)
        return result

    async def _run_attempts(self) -> None:
        while attempt := await patiently(lambda: self._ledger.start(self._id)):
            if attempt.number == 1:
                metrics.QUEUE_WAIT.labels("jobs").observe(self._waited_s)
            if await self._run_attempt(attempt):
                return

    async def _run_attempt(self, attempt: Attempt) -> bool:
        """Whether this worker is done with the job. An ending waits for the database, so that no work is lost."""
        try:
            result = await self._try(attempt)
            await patiently(lambda: self._ledger.succeed(attempt, result))
        except asyncio.CancelledError:
            with suppress(UnavailableError):
                await self._ledger.forgive(attempt)
            raise
        except UnavailableError as error:  # not the job's fault
            log.warning("%s", error)
            await patiently(lambda: self._ledger.forgive(attempt))
        except ActiondError as error:
            if isinstance(error, CrashError) and attempt.number < MAX_TRIES:
                return False
            reason = str(error)
            await patiently(lambda: self._ledger.fail(attempt, reason))
        return True

    async def _try(self, attempt: Attempt) -> JobResult:
        """Raise `UnavailableError` if the job should wait, and another `ActiondError` if it has failed."""
        if attempt.number > MAX_ATTEMPTS:
            raise ActiondError(
                f"A worker died each of the {MAX_ATTEMPTS} times that this job ran. Give workers more memory."
            )
        pauses_s = list(NO_ROOM_PAUSES_S)
        while True:
            try:
                return await self._carry_out(attempt)
            except NoRoomError as error:
                if error.is_certain or not pauses_s:
                    raise ActiondError(str(error)) from None
                await asyncio.sleep(pauses_s.pop(0))
            except ActiondError:
                raise
            except Exception as error:
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
                    raise UnavailableError(f"The worker cannot write to its disk ({error.strerror}).") from None
                log.exception("Unexpected failure")
                raise ActiondError("The worker failed; its log has the details.") from None

    def _set_progress(self, progress: float) -> None:
        self._progress = progress

    async def _report(self) -> bool:
        return await self._ledger.report(self._id, self._progress)

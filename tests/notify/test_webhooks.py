from datetime import UTC, datetime

import pytest
from pydantic import ValidationError
from standardwebhooks import Webhook, WebhookVerificationError

from actiond.core.settings import Settings
from actiond.notify.webhooks import signatures


@pytest.mark.parametrize(
    ("secret", "keys"),
    [
        ("whsec_c2VjcmV0LXNlY3JldA==", ["whsec_c2VjcmV0LXNlY3JldA=="]),
        ("my-shared-secret", ["my-shared-secret", b"my-shared-secret"]),
        ("five5", [b"five5"]),
        ("пароль", ["пароль".encode()]),
        ("----", [b"----"]),
    ],
)
def test_a_secret_verifies_however_a_receiver_can_read_it(secret, keys):
    now = datetime.now(UTC)
    headers = {"webhook-id": "1", "webhook-timestamp": str(int(now.timestamp()))}
    headers["webhook-signature"] = signatures(secret, "1", now, "[7]")
    assert [Webhook(key).verify("[7]", headers) for key in keys] == [[7]] * len(headers["webhook-signature"].split())
    with pytest.raises(WebhookVerificationError):
        Webhook(b"another").verify("[7]", headers)


def test_a_secret_that_could_sign_nothing_is_refused():
    with pytest.raises(ValidationError, match="base64"):
        Settings(webhook_secret="whsec_five5")

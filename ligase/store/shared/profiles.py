"""An AWS profile, which obstore does not read. botocore does, with its roles and single sign-on."""

from __future__ import annotations

import os
from datetime import UTC, datetime, timedelta
from typing import Any

from ligase.store.errors import Refused

_FILES = {"AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials", "AWS_CONFIG_FILE": "~/.aws/config"}
_KEPT = timedelta(minutes=10)  # botocore renews keys that have less than this left


def arguments() -> dict[str, Any]:
    """What the profile in force adds to a client's settings. As in the AWS CLI, the environment comes first."""
    files = (os.path.expanduser(os.environ.get(name, usual)) for name, usual in _FILES.items())
    return _from_botocore() if os.environ.get("AWS_PROFILE") or any(map(os.path.exists, files)) else {}


def _from_botocore() -> dict[str, Any]:
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    def provide() -> dict[str, Any]:
        keys = credentials.get_frozen_credentials()
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": datetime.now(UTC) + _KEPT,
        }

    try:
        session = Session()
        if (credentials := session.get_credentials()) is None:
            raise Refused("no credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        provide()  # a login that has expired is said to be that now, and not taken for an outage
        resolved = session.create_client("s3", os.environ.get("AWS_REGION")).meta
    except (BotoCoreError, ClientError) as error:
        raise Refused(f"the AWS profile cannot be used: {error}") from None
    found = {"credential_provider": provide, "region": resolved.region_name.replace("aws-global", "us-east-1")}
    # A profile may name a server of its own. obstore works out Amazon's address for itself.
    return found if resolved.endpoint_url.endswith(".amazonaws.com") else found | {"endpoint": resolved.endpoint_url}

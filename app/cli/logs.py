"""The server's log: one JSON object a line."""

import json
import logging
from datetime import UTC, datetime

from app.api.observation import REQUEST_ID

# Any other attribute of a record came from the caller's `extra`.
STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {"level": record.levelname, "logger": record.name, "message": record.getMessage()}
        fields |= {
            key: value for key, value in vars(record).items() if key not in STANDARD_ATTRIBUTES
        }
        if record.exc_info:
            fields["exc_info"] = self.formatException(record.exc_info)
        if request_id := REQUEST_ID.get():
            fields["request_id"] = request_id
        fields["timestamp"] = datetime.fromtimestamp(record.created, UTC).isoformat()
        return json.dumps(fields, default=str)


def log_as_json(level: int) -> None:
    logging.getLogger("app").setLevel(level)
    logging.getLogger("procrastinate").setLevel(logging.ERROR)
    for handler in logging.getLogger().handlers:
        handler.setFormatter(JsonFormatter())

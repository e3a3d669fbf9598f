"""Hands the core's log records to the `zklock` logger."""

import logging

from ._native import take_log_records

_logger = logging.getLogger("zklock")
_logger.addHandler(logging.NullHandler())

is_enabled_for = _logger.isEnabledFor


def forward() -> None:
    """Log the records that have come since the last call."""
    for level, message in take_log_records():
        try:
            _logger.log(level, message)
        except Exception:
            # A faulty filter or handler must not end the thread that delivers loss callbacks too.
            logging.Handler().handleError(logging.makeLogRecord({"msg": message}))

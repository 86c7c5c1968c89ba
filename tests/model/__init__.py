"""A naive model of views and streams, written from the specification and sharing no code with the product.

It holds every row in a list, computes each window from scratch and does its arithmetic in fractions.
A row is a dict, and a time is an integer of microseconds.
"""

from .signals import is_present
from .stream import Stream
from .tables import Table
from .terms import SECOND, Sql, duration
from .view import view

__all__ = ["SECOND", "Sql", "Stream", "Table", "duration", "is_present", "view"]

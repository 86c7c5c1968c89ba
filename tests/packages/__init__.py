"""Tests of what `make dist` leaves in dist/, each used from outside the checkout."""

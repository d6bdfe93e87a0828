"""Receipts for checks, kept as git notes, and a gate on pushes that reads them."""

__version__ = "0.1.0"

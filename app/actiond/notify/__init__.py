"""Telling others: messages wait in an outbox until they are delivered."""

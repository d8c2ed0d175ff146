"""The tables that schedule faults and ground commands."""

from ground.scenario.fields import Table


class Fault(Table):
    name: str


class Command(Table):
    name: str

"""Compares observations, names faults and prices them. It runs no submitted code."""

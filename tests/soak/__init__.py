"""Bellows with every controller on, under steady churn, watched for anything that grows. scripts/soak runs it."""

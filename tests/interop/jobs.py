"""The jobs that the Celery and RQ workers of test_frameworks.py import and run."""

from celery import Celery
from rq import get_current_job

# The test and its worker each set the broker and the backend.
app = Celery("jobs")


@app.task
def add(first, second):
    return first + second


@app.task
def total(numbers):
    return sum(numbers)


@app.task(bind=True, max_retries=2)
def fail_at_first(task, failures):
    if task.request.retries < failures:
        raise task.retry(exc=ValueError("not yet"), countdown=0.05)
    return task.request.retries


def note(word):
    """Adds to the list `notes`, and returns the list's length."""
    return get_current_job().connection.rpush("notes", word)


def fail(word):
    note(word)
    raise ValueError(word)

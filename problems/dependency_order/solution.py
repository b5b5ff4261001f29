def dependency_order(needs):
    """Return every task, each after the tasks that it needs."""
    waiting = set(needs).union(*needs.values())
    order = []
    while waiting:
        ready = sorted(task for task in waiting if waiting.isdisjoint(needs.get(task, [])))
        if not ready:
            raise ValueError("the tasks depend on each other in a circle")
        order.append(ready[0])
        waiting.remove(ready[0])
    return order

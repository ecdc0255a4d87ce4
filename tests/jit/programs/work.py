import time


def leaf_work(_):
    return sum(i * i for i in range(20000))


def outer_work():
    while time.process_time() < 0.4:
        list(map(leaf_work, range(2)))


outer_work()

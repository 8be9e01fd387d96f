from promptgauge.logs.gathering import files_of, gather, read_requests


def read_exchanges(source):
    log = gather(files_of(source))
    log.problems += read_requests(log.exchanges)
    return log

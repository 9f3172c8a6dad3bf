class FeedError(Exception):
    """A feed cannot be read, or not with this rank or checkpoint."""


class DaemonFailed(FeedError):
    """The daemon ended with an error, which the message gives."""


class DaemonStopped(FeedError):
    """The daemon was told to stop, or finished before this reader went back, and none has replaced it."""


class DaemonDead(FeedError):
    """The daemon was killed, or never started."""


class DaemonSlow(FeedError):
    """The daemon is alive, but has not delivered within ``max_wait``."""


class Superseded(FeedError):
    """A newer reader has opened the same rank."""

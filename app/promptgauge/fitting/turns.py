"""A conversation in the units that can leave it without making it invalid for any API."""

from promptgauge.core.request import Message, Other, Request, Thinking, ToolCall, ToolResult

Round = list[Message]
UserTurn = list[Round]


def turns_of(request: Request) -> list[UserTurn]:
    """Divide the conversation into turns.

    A turn is a user's message, as its first round, then a round for each reply with the results of its calls.
    """
    messages = [message for message in request.messages if not message.is_system]
    answered_at = _answers(messages)
    turns: list[UserTurn] = []
    open_until, previous = -1, None
    for index, message in enumerate(messages):
        # Some formats hold several of our messages in one of their own, which can only go whole.
        is_free = index > open_until and message.path != messages[index - 1].path
        if not turns or (is_free and is_question(message)):
            turns.append([[message]])
        elif is_free and message.role == "assistant" and previous != "assistant":
            turns[-1].append([message])
        else:
            turns[-1][-1].append(message)
        open_until, previous = max(open_until, answered_at.get(index, -1)), message.role
    return turns


def is_question(message: Message) -> bool:
    """Whether a message is the user's own, with no tool results, which some formats send in the user's name."""
    return message.role == "user" and ToolResult not in map(type, message.blocks)


def last_question(turn: UserTurn) -> Message | None:
    """Find the last message with the user's own content, which may share a message with tool results."""
    messages = (message for round_ in reversed(turn) for message in reversed(round_) if message.role == "user")
    return next((message for message in messages if set(map(type, message.blocks)) != {ToolResult}), None)


def needed_rounds(turn: UserTurn) -> set[int]:
    """Pick the question, the newest round, and the first if it thinks.

    APIs refuse a loop that has lost its reasoning.
    """
    if not turn:
        return set()
    question = last_question(turn)
    needed = {0, len(turn) - 1, *(index for index, round_ in enumerate(turn) if question in round_)}
    thinks = [any(isinstance(block, Thinking) for message in round_ for block in message.blocks) for round_ in turn]
    return needed | {1} if any(thinks[1:2]) and not all(thinks[1:]) else needed


def _answers(messages: list[Message]) -> dict[int, int]:
    """Find, for each message that calls tools, the last that holds a result. Later turns may reuse ids."""
    called_at: dict[str, int] = {}
    answered_at = {}
    for index, message in enumerate(messages):
        for block in message.blocks:
            if type(block) is ToolCall:
                called_at[block.id] = index
            elif type(block) is ToolResult and block.id in called_at:
                answered_at[called_at[block.id]] = index
            elif type(block) is Other:  # a tool that the provider runs
                if block.answers is not None and block.answers in called_at:
                    answered_at[called_at[block.answers]] = index
                if block.id is not None:
                    called_at[block.id] = index
    return answered_at

"""Which options lead to a target, as far as a campaign knows."""

from leofuzz._output.status import Status
from leofuzz._program.arguments import Arguments, added
from leofuzz._search.arguments.names import named_options
from leofuzz._static.plan import Plan


def options_leading_to(target: str, status: Status, plan: Plan) -> Arguments:
    """The words that the campaign has added for it, and none if it was reached without.

    Failing those, the options that could not be tried, or else those that the program compares on
    the way there. These two are only names, and may need values.
    """
    own = status.args or ()
    found = next((each for each in status.targets if each.target == target), None)
    if found and (words := added(own, found.args or own) or found.untried_options):
        return words
    planned = next((each for each in plan.targets if each.text == target), None)
    if planned is None or (found and found.input):
        return ()
    return tuple(each for each in named_options(plan, planned) if each not in own)

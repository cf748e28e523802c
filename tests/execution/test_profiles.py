import msgspec
from msgspec.structs import replace

from wakeful.execution.profiles import RecentProfiles, stored
from wakeful.schema.records import Profile, ToolSpec

PROFILE = Profile("Lead.", (ToolSpec("a", "", {}),), None, "openai", 5)


def test_only_the_same_profile_shares_an_encoding():
    recent = RecentProfiles()
    assert recent.stored(PROFILE) is recent.stored(replace(PROFILE))
    for number in range(100):
        for other in (replace(PROFILE, tools=(ToolSpec("a", str(number), {}),)), replace(PROFILE, system=str(number))):
            assert recent.stored(other) == stored(other)


def test_a_profile_without_deferred_tools_has_the_released_form():
    tools = '[{"name":"a","description":"","parameters":{}}]'
    body = f'{{"system":"Lead.","tools":{tools},"model":null,"engine":"openai","max_iterations":5}}'
    assert (stored(PROFILE)[1], msgspec.json.decode(body, type=Profile)) == (body, PROFILE)

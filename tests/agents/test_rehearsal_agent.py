from specflow_ls.agents.rehearsal_agent import RehearsalAgent


def test_closing_a_session_has_a_result_so_that_no_item_waits_for_one(tmp_path):
    assert RehearsalAgent(tmp_path).respond("session/close", {"sessionId": "any"}) == {"result": {}}

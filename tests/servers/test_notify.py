"""Word of a job's decision reaches a real webhook, once, and its address reaches nothing else."""

import json
from pathlib import Path

import pytest
from support import PASSWORD, eventually, free_port, holders_of_password, later, saved, signal_table

pytestmark = pytest.mark.slow
KNN = ("certify", "table.csv", "--learner", "knn")


@pytest.fixture
def fire(home, tracking, capsys):
    """Fire a plan as a schedule does, and return the lines that it prints, less their times."""
    from gibbscert.flows import scheduled

    def firing(plan):
        Path("p.yaml").write_text(plan)
        capsys.readouterr()
        scheduled("p.yaml", print_result=True, return_state=True)
        return [line.split(" ", 2)[2] for line in capsys.readouterr().out.splitlines()]

    return firing


def test_each_kind_of_news_is_told_apart_and_old_news_is_not_repeated(
    fire, command, home, webhook, prefect_server
):
    notify = f"notify: {webhook.address}\n"
    plan = f"{notify}data: table.csv\nlearner: knn\nregister: fruit@prod\n"
    watch = f"{notify}monitor: fruit@prod\ndata: new.csv\n"
    said = [*fire(plan), *fire(plan)]
    said += [line for _ in range(2) for line in fire(f"{plan}max_error: 0.01")]
    for seed, flipped in enumerate((0, 0.6, 0.6), 1):
        saved(later(200, seed, flipped), "new.csv")
        said += fire(watch)
    said += fire(f"{notify}registry: true")
    said += [*fire(plan.replace("table", "gone")), *fire(f"{plan}splts: 3")]

    assert [line.partition(":")[0] for line in said] == [
        *("Promoted", "Unchanged", "Missed", "Missed"),
        *("Completed", "Alarm", "Alarm", "Alarm", "Failed", "Failed"),
    ]
    assert said[0].startswith("Promoted: fruit@prod is now version 1.")
    assert max(map(len, said)) < 400 and "np." not in "".join(said)
    assert webhook.words() == ["Promoted", "Missed", "Alarm", "Failed", "Failed"]
    assert [own["type"] for own in webhook.messages[:3]] == ["success", "warning", "failure"]
    assert webhook.messages[2]["title"].startswith("Alarm: fruit@prod")
    assert "gone.csv" in webhook.messages[3]["message"]

    timeline = json.loads(command("runs", "--json")[0])["timeline"]
    assert [own["outcome"] for own in timeline] == [
        *("promoted", "unchanged", "missed", "unchanged"),
        *("no alarm", "alarm", "alarm", "failed", "failed", "failed"),
    ]
    assert [own["job"] for own in timeline[-3:]] == ["audit", "certify", "job"]
    assert "gone.csv" in timeline[-2]["note"] and "splts" in timeline[-1]["note"]
    assert not holders_of_password(home, prefect_server)
    assert PASSWORD not in "".join(said)


@pytest.mark.parametrize(
    ("fault", "cause"), [("splits: [1, 2", "not valid YAML"), ("data: other.csv", "data twice")]
)
def test_a_plan_that_an_edit_has_broken_still_sends_word(
    fire, home, webhook, prefect_server, fault, cause
):
    plan = f"data: table.csv\n{fault}\nnotify:\n- {webhook.address}\nexperiment: weekly\n"
    (line,) = fire(plan)
    assert webhook.words() == ["Failed"] and cause in webhook.messages[0]["message"]
    (failure,) = home.runs()
    assert home.mlflow.get_experiment(failure.info.experiment_id).name == "weekly"
    assert PASSWORD not in line and not holders_of_password(home, prefect_server)


def test_word_that_was_refused_fails_no_job_and_is_sent_by_the_next(command, home, webhook):
    webhook.status, notify = 500, {"env": {"ALERTS": webhook.address}}
    out, err = command(*KNN, "--register", "fruit", "--notify", "$ALERTS", **notify)
    assert "Word was not sent to $ALERTS" in out and PASSWORD not in out + err
    webhook.status = 200
    for _ in range(2):
        command("audit", "fruit", "--notify", "$ALERTS", **notify)
    assert webhook.words() == ["Promoted"]


def test_a_command_tells_of_a_bad_table_and_of_a_lost_server(
    command, home, webhook, prefect_server
):
    notify = ("--notify", webhook.address)
    saved(signal_table(100).sample(400, replace=True, random_state=0), "copies.csv")
    said = command("certify", "copies.csv", *notify, status=2)[1]
    assert "--notify ADDRESS" in said
    away = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{free_port()}"}
    said += command(*KNN, *notify, status=1, env=away)[1]
    command(*KNN, *notify, "--max-error", 0.01, "--untracked", status=3)
    assert webhook.words() == ["Failed", "Failed"]
    assert "Cannot reach MLflow" in webhook.messages[1]["message"]
    stored = prefect_server.prefect("SELECT parameters FROM flow_run")
    assert "json://hidden-" in str(stored) and PASSWORD not in f"{said}{stored}"


def test_a_prefect_block_sends_it_and_a_class_name_calls_nobody(
    command, home, webhook, prefect_server
):
    from prefect.blocks.notifications import CustomWebhookNotificationBlock

    CustomWebhookNotificationBlock(
        name="team",
        url=f"http://127.0.0.1:{webhook.server_port}/{{{{token}}}}",
        secrets={"token": PASSWORD},  # Prefect's record of events keeps the url as it is written
        json_data={"title": "{{subject}}", "message": "{{body}}"},
    ).save("team", overwrite=True)
    saved(signal_table().replace({"label": {"sour": "<!channel> @everyone"}}), home.table)
    missed = (*KNN, "--max-class-error", 0.01, "--require", "recall>=0.99", "--notify")
    said = "".join(command(*missed, "custom-webhook/team", status=3))
    assert webhook.words() == ["Missed"]
    assert "‹!channel› @ everyone" in webhook.messages[0]["message"]
    assert "no notification block" in command(*missed, "slack-webhook/nobody", status=3)[0]
    webhook.status = 500  # the error that this raises quotes the whole address
    said += "".join(command(*missed, "custom-webhook/team", status=3))
    assert "Word was not sent to custom-webhook/team" in said

    # Events are stored after a delay, so wait for the one that describes the block.
    eventually(
        lambda: prefect_server.prefect("SELECT id FROM events WHERE payload LIKE '%token}}%'")
    )
    assert not holders_of_password(home, prefect_server)
    assert PASSWORD not in said


@pytest.mark.parametrize(
    ("address", "cure"),
    [
        (f"hooks.example/{PASSWORD}?x", "takes an Apprise address"),
        (f"nosuch://127.0.0.1/{PASSWORD}", "Apprise cannot use"),
        ("$NOT_SET_ANYWHERE", "Export it"),
    ],
)
def test_an_address_that_cannot_work_is_refused_and_not_quoted(command, home, address, cure):
    err = command(*KNN, "--notify", address, status=2)[1]
    assert (cure in err, PASSWORD in err, home.runs()) == (True, False, [])


def test_a_firing_ships_the_point_that_the_plan_now_names(fire):
    plan = "data: table.csv\nlearner: knn\nsplits: [1, 10]\nregister: fruit\nship: "
    said = [line for point in "122" for line in fire(plan + point)]
    assert [line.partition(":")[0] for line in said] == ["Promoted", "Promoted", "Unchanged"]


def test_a_message_that_is_always_refused_holds_up_no_other(here):
    from gibbscert.tasks.unattended.outbox import Message, deliver

    sent = []

    def send(message):
        sent.extend([message.body] * (message.body != "refused"))
        return message.body != "refused"

    news = [(body, Message(word="Failed", title="", body=body)) for body in ("refused", "later")]
    assert [deliver("some/block", news[:count], send) for count in (1, 2, 2)] == [False] * 3
    assert sent == ["later"]

"""Queueing notifications: for posts, summaries, findings and alerts to the owner."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple, TypeVar

from django.db import transaction
from django_q.tasks import async_task

from wakeful.accounts.addresses import public_url
from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.models import Conversation, Member
from wakeful.conversations.posting import OWNER, About, Post, Severity, notice, publish
from wakeful.masking import without_passwords
from wakeful.notifications.models import Notification, StandingAlert
from wakeful.notifications.queries import channels

T = TypeVar("T")

SEND = "wakeful.notifications.sending.send_due"
LONGEST_BODY = 4000
CLEARED = "It has nothing to report any more."
PARTLY_CLEARED = "One of its agents has nothing to report any more. Another's finding stands."
ANY_AGENT = 0
NOBODY = -1
"""Pass this as the person to push only to a conversation's channels."""


class Push(NamedTuple):
    text: str
    about: About


def announce(posts: Sequence[Post]) -> None:
    """Publish the posts, and queue notifications for those that name a person to notify."""
    publish(posts)
    if failures := [post for post in posts if post.about.severity == Severity.FAILURE]:
        _report_failures_for_users(failures)
    notify(posts)


def notify(posts: Sequence[Post]) -> None:
    wanted = [(p.notify, p.message.conversation_id, p) for p in posts if p.notify is not None]
    addressed = _by_channel(wanted, lambda post: post.for_members_only)
    if not addressed:
        return
    ids = {post.message.conversation_id for each in addressed.values() for post in each}
    folders = dict(Conversation.objects.filter(pk__in=ids).values_list("id", "directory"))
    new = [
        _notification_of(post, channel_id, folders.get(post.message.conversation_id))
        for channel_id, its_posts in addressed.items()
        for post in its_posts
    ]
    _queue(_without_repeated_findings(new))


def push_summaries(
    items: Iterable[tuple[int, str, T]], summarise: Callable[[Sequence[T]], Push], now: datetime
) -> None:
    """Queue one summary for each channel. Each item is (person id, conversation id, value)."""
    addressed = _by_channel(list(items), lambda item: True)
    _queue([_notification(summarise(its), channel, now) for channel, its in addressed.items()])


def push_to_people(
    items: Iterable[tuple[int, T]], summarise: Callable[[Sequence[T]], Push], now: datetime
) -> None:
    """Push one summary to each person's own channels, whatever they are a member of."""
    addressed = _by_channel([(person, "", item) for person, item in items], lambda item: False)
    _queue([_notification(summarise(its), channel, now) for channel, its in addressed.items()])


def clear_findings(cleared: Sequence[About], now: datetime) -> None:
    """Tell each channel that was sent one of these findings that it has cleared. Post nothing."""
    if not cleared:
        return
    by_wakeup = defaultdict(list)
    for about in (each for each in cleared if each.finding):
        by_wakeup[about.finding and about.finding[0]].append(about)
    queued, still_open, gone = {}, set(), []
    standing = Notification.objects.filter(finding_of__in=by_wakeup).order_by() if by_wakeup else ()
    for told in standing:
        clearings = by_wakeup[told.finding_of]
        agents = {each.finding and each.finding[1] for each in clearings}
        if None in agents or int(told.finding.split()[0]) in {*agents, ANY_AGENT}:
            gone.append(told.pk)
            new = _notification(Push(CLEARED, clearings[0]), told.channel_id, now)
            new.conversation_id = told.conversation_id
            queued[told.finding_of, told.channel_id] = new
        else:
            still_open.add((told.finding_of, told.channel_id))
    Notification.objects.filter(pk__in=gone).update(finding_of=None)
    for key in still_open & queued.keys():
        queued[key].body, queued[key].severity = PARTLY_CLEARED, Severity.INFO
    _queue(list(queued.values()))


def loosen_findings(wakeup_id: str) -> None:
    """After a change of task or agents, let any finding be sent and any agent clear it."""
    Notification.objects.filter(finding_of=wakeup_id).update(finding=f"{ANY_AGENT} ")


def tell_owner(
    agent: Agent, text: str, now: datetime, severity: Severity = Severity.WARNING
) -> None:
    """Alert the owner in the agent's home. The text must not contain any user's data."""
    for home in Conversation.objects.filter(home_of=agent):
        announce([notice(home.id, None, text, now, OWNER, About(severity))])


@transaction.atomic
def tell_owner_once(
    agent: Agent, trouble: str, text: str, now: datetime, severity: Severity = Severity.WARNING
) -> None:
    if is_first_in(timedelta(days=1), f"{trouble} {agent.pk}", now):
        tell_owner(agent, f"{text} You are told of this at most once a day.", now, severity)


def is_first_in(period: timedelta, subject: str, now: datetime) -> bool:
    """Return True at most once in each period for this subject, across all processes."""
    _, is_new = StandingAlert.objects.get_or_create(subject=subject, defaults={"told_at": now})
    # A time far in the future is stale too: it was stored before the clock was set back.
    stale = StandingAlert.objects.exclude(told_at__gt=now - period, told_at__lt=now + period)
    return is_new or bool(stale.filter(subject=subject).update(told_at=now))


def _report_failures_for_users(failures: Sequence[Post]) -> None:
    """Tell the owner that an agent is failing for its users, without the alerts, which may quote
    those users.
    """
    here = Conversation.objects.filter(pk__in={post.message.conversation_id for post in failures})
    for agent in Agent.objects.filter(pk__in=here.exclude(key=None).values("lead")).order_by("pk"):
        notices = f"{public_url()}/admin/conversations/message/?origin=notice"
        text = f"{agent} is failing for its users. See {notices} for why."
        tell_owner_once(agent, "failing", text, failures[0].message.created_at, Severity.FAILURE)


def _by_channel(
    items: Sequence[tuple[int, str, T]], is_for_members: Callable[[T], bool]
) -> dict[int, list[T]]:
    """Group items by the channels that should get them.

    A keyed conversation's items go nowhere, since no person is a member of one.
    """
    rows = channels() if items else ()
    if not rows:
        return {}
    owner = Principal.objects.owner().pk if any(each[0] == OWNER for each in items) else None
    of_person, of_conversation = (defaultdict[object, dict[str, int]](dict) for _ in range(2))
    for id, person, conversation, url in rows:
        (of_person[person] if person else of_conversation[conversation])[url] = id
    people = {owner if person == OWNER else person for person, _, _ in items} & of_person.keys()
    members = Member.objects.filter(principal__in=people, conversation__in={e[1] for e in items})
    participants = set(members.values_list("principal", "conversation")) if people else set()
    addressed = defaultdict(list)
    for person, conversation, item in items:
        reader = owner if person == OWNER else person
        may_read = (reader, conversation) in participants or not is_for_members(item)
        # Merging by URL sends only once to an address that the person and conversation share.
        by_url = (of_person[reader] if may_read else {}) | of_conversation[conversation]
        for id in by_url.values():
            addressed[id].append(item)
    return addressed


def _without_repeated_findings(new: list[Notification]) -> list[Notification]:
    """Drop findings that repeat the last one sent to their channel. A new one replaces the old."""
    wakeup_ids = {each.finding_of for each in new if each.finding_of}
    if not wakeup_ids:
        return new
    standing = defaultdict(list)
    for told in Notification.objects.filter(finding_of__in=wakeup_ids).order_by():
        standing[told.finding_of, told.channel_id].append(told)
    news, replaced = [], []
    for each in new:
        if each.finding_of:
            here = standing[each.finding_of, each.channel_id]
            agents = each.finding.split()[0], str(ANY_AGENT)
            earlier = [old for old in here if old.finding_of and old.finding.split()[0] in agents]
            if any(old.finding == each.finding for old in earlier):
                continue
            for old in earlier:
                old.finding_of = None
            replaced += earlier
            here.append(each)
        news.append(each)
    Notification.objects.filter(pk__in=[each.pk for each in replaced]).update(finding_of=None)
    return news


def _notification_of(post: Post, channel_id: int, directory: str | None) -> Notification:
    message, about = post.message, post.about
    thread = f"?thread={message.thread_id}" if message.thread_id else ""
    conversation = f"conversations/{message.conversation_id}{thread}"
    # A reply in the thread continues a folder's session, so that link is worth having too.
    lines = [f"Folder: {directory}", about.footer] if directory else [about.footer]
    lines += [f"{public_url()}/{conversation}"] if directory and about.page else []
    about = replace(about, page=about.page or conversation, footer="\n".join(filter(None, lines)))
    sender = f"Wakeful, in {Path(directory).name[:60]}" if directory else "Wakeful"
    new = _notification(Push(message.text, about), channel_id, message.created_at, sender)
    if post.for_members_only:
        new.conversation_id, new.message_id = message.conversation_id, message.id
        new.buttons = list(about.buttons)
    if about.finding:
        new.finding_of, agent = about.finding
        new.finding = f"{agent} {hashlib.sha256(message.text.encode()).hexdigest()}"
    return new


def _notification(
    push: Push, channel_id: int, now: datetime, sender: str = "Wakeful"
) -> Notification:
    text, about = without_passwords(push.text), push.about
    start = text.strip().partition("\n")[0][:70]
    subject = about.subject[:1].upper() + about.subject[1:]
    return Notification(
        channel_id=channel_id,
        severity=about.severity,
        is_of_a_change=about.is_of_a_change,
        title=" ".join(f"{sender}: {subject or start}".split())[:250],
        body=text[:LONGEST_BODY] + ("…" if text[LONGEST_BODY:] else ""),
        footer="\n".join(filter(None, [about.footer, f"{public_url()}/{about.page}"])),
        created_at=now,
        try_at=now,
    )


def _queue(notifications: list[Notification]) -> None:
    if notifications:
        Notification.objects.bulk_create(notifications)
        async_task(SEND)

language: English
title: Notification preferences
lead: Choose what reaches you, where and how often.
lead_at_once: Changes are saved as you make them.
languages: Language
save: Save
outcomes:
  saved: Saved
  must_stay_on: Not saved. One channel must stay on for these messages.
  bad_hours: Not saved. Quiet hours need a start and a different end.
  refused: That change could not be saved.
  offline: Not saved. Check your connection and try again.
grid:
  heading: What you get
  topic: Topic
  empty: There is nothing to choose yet, because we have no way to reach you.
  unused: Not sent here
  always: Always on
  transactional: Needed for your account, so it cannot be turned off.
  floor_badge: Important
  floor: You can narrow or delay these, but one channel stays on.
  one_channel: Sent on one channel. The others stand in for it.
  opt_in_badge: Optional
  general: General
  scopes: Applies to
  scoped: These choices apply only to messages about {scope}.
  reset: Use my general choices
frequencies: {realtime: Right away, daily: Daily, weekly: Weekly, "off": "Off"}
digests: Daily and weekly messages arrive together in one summary.
channels:
  {email: Email, inbox: Inbox, webhook: Webhook, push: Push, telegram: Telegram, slack: Slack,
   dingtalk: DingTalk, feishu: Feishu, wecom: WeCom, wechat: WeChat, apprise: Apprise, sms: SMS,
   voice: Phone call, rss: RSS}
platforms: {ios: iOS, android: Android, web: Browser}
contacts:
  heading: Where we reach you
  lead: Addresses are partly hidden for your privacy.
  empty: We have no address for you.
  active: Active
  pending: Not confirmed
  invalid: Not working
feed: {heading: Your private RSS feed, show: Show its address, reset: Replace the address with a new one}
time:
  heading: Your time
  zone: Time zone
  zone_help: Summaries and quiet hours follow it.
  device_zone: Use this device's time zone ({zone})
  quiet: Quiet hours
  quiet_help: Messages wait until they end. Account messages and critical alerts still arrive.
  quiet_by_app: These are the usual hours. You can move them.
  starts: From
  ends: Until
critical:
  heading: Critical alerts
  text: In an emergency we contact you once by {channel}, whatever you choose below, and even in quiet hours.
  button: I understand
  voice: You may also call me about critical alerts
regions:
  {Africa: Africa, America: Americas, Antarctica: Antarctica, Asia: Asia, Atlantic: Atlantic,
   Australia: Australia, Europe: Europe, Indian: Indian Ocean, Pacific: Pacific}
unsubscribe:
  button: Unsubscribe
  open:
    heading: Unsubscribe from “{title}”?
    email: We will stop sending you these messages by email.
    everywhere: We will stop sending you these messages, by email and in every other way.
  left:
    heading: You are unsubscribed from “{title}”
    email: You will no longer get these messages by email.
    everywhere: You will no longer get these messages, by email or in any other way.
  floor:
    heading: “{title}” cannot be turned off
    email: These messages are too important to miss, and email is the only way left to send them to you.
  transactional:
    heading: “{title}” cannot be turned off
    email: These messages are needed for your account.
failures:
  unknown_link: [This link does not work, It may have been cut short. Try copying the whole link.]
  expired_link: [This link has expired, Go back to where you found it and ask for a new one.]
  error: [Something went wrong, Please try again in a moment.]

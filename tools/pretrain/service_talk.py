"""Model-written exchanges with a service robot, for what meetings lack: short answers, numbers and addresses.

In a pattern, `|` is a place where people often pause, and `;` one where they wait while the listener acts. `{name}` is
filled from a list, and `#3` is three digits.
"""

import random
import re
from dataclasses import dataclass, replace

from tools.pretrain.texts import Turn

_DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@dataclass(frozen=True)
class Talk:
    lists: dict[str, str]  # entries are parted by slashes
    exchanges: list[tuple[int, str, str]]  # a weight, the robot's questions and the user's answers
    acknowledgements: str
    spells_digits: bool

    def asking(self, questions: list[str]) -> "Talk":
        """With more questions that take a plain yes or no, so that these are not known by their wording alone."""
        weight, _, answers = self.exchanges[0]
        return replace(self, exchanges=[*self.exchanges, (weight, "/".join(questions), answers)])

    def confirming(self, chance: random.Random) -> list[Turn]:
        """A few questions that take a yes or a no. In a meeting such a word often opens a turn, but here it is one."""
        return replace(self, exchanges=[self.exchanges[0], self.exchanges[-1]]).dialogue(chance)[:6]

    def dialogue(self, chance: random.Random) -> list[Turn]:
        turns, spelled = [], self.spells_digits and chance.random() < 0.6
        for _, questions, answers in chance.choices(self.exchanges, [each[0] for each in self.exchanges], k=8):
            question = self._pick(self.acknowledgements, chance) + self._pick(questions, chance)
            answer = re.sub(
                r"#(\d)", lambda count: _digits(int(count[1]), spelled, chance), self._pick(answers, chance)
            )
            turns += [("robot", question), ("user", answer)]
        return turns

    def _pick(self, options: str, chance: random.Random) -> str:
        return re.sub(
            r"{(\w+)}", lambda name: self._pick(self.lists[name[1]], chance), chance.choice(options.split("/"))
        )


def _digits(count: int, spelled: bool, chance: random.Random) -> str:
    digits = [chance.randrange(10) for _ in range(count)]
    if not spelled:
        return "".join(map(str, digits))
    return " ".join("oh" if not digit and chance.random() < 0.4 else _DIGIT_WORDS[digit] for digit in digits)


ENGLISH = Talk(
    {
        "yes": "yes/yes/yes/yes/yes/yes/yeah/yeah/yep/sure/correct/yes please/"
        "that's right/yes it is/yes I do/okay/of course/"
        "absolutely/sounds good/that works/yes that's correct/that's fine/perfect",
        "no": "no/no/no/no/no/nope/no thanks/no thank you/not really/not yet/I don't think so/no I don't/never",
        "first": "Mary/James/Linda/Omar/Priya/Chen/Sofia/Daniel/Aisha/Tom/Elena/Kofi/Robert/Susan/Luis/Anna/Mike/Kate",
        "last": "Smith/Garcia/Patel/Nguyen/Brown/Kowalski/Okafor/Lee/Taylor/Rossi/Clark/Khan/Walker/Novak/Adams/Young",
        "street": "Main Street/Oak Avenue/Park Road/Mill Lane/Second Street/Lake Drive/Church Street/Hill Court",
        "city": "Boston/Denver/Leeds/Austin/Toronto/San Diego/New York/Dublin/Chicago/Seattle/Sydney/Portland",
        "state": "Texas/California/Ohio/Oregon/New Jersey/Florida/Ontario",
        "day": "Monday/Tuesday/Wednesday/Thursday/Friday/Saturday/Sunday/tomorrow/today/next week",
        "month": "January/February/March/April/May/June/July/August/September/October/November/December",
        "nth": "first/second/third/fifth/ninth/twelfth/fifteenth/twentieth/twenty third/thirtieth",
        "few": "one/two/three/four/five/six/seven/eight/ten/twelve",
        "tens": "twenty/thirty/forty/fifty/sixty/seventy/eighty/ninety",
        "time": "{few} o'clock/{few} thirty/{few} a m/{few} p m/{few} fifteen/noon/half past {few}/in the morning",
        "letter": "a/b/c/d/e/h/i/k/l/m/n/o/p/r/s/t/w/y",
        "its": "///it's /it's | /it is | /sure, it's /yes, it's /that's /okay, | ",
        "phone": "#3 | #3 | #4/#3 | #3 | #4/#3 | #3 | #4/#3 | #3 | #2 | #2/#1 | #3 | #3 | #4/#5 | #3 | #3/#3 | #4 | #4",
        "thing": "order/booking/account/card/password/appointment/bill/delivery/flight/subscription/ticket/room/plan",
        "do": "change/cancel/check/confirm/renew/pay for/update/ask about/move/find/set up/track",
        "wish": "I'd like to/I want to/I need to/I would like to/I'm calling to/I was hoping to/I'm trying to",
        "trouble": "it hasn't arrived/it doesn't work/I can't log in/I was charged twice/I lost it/the date is wrong",
        "ask": "can you help me with that?/how much is it?/how long will that take?/is that possible?/"
        "what should I do?/when do you open?/where is it?/could you repeat that?/what are my options?",
        "wait": "let me see,/let me check,/one second,/hold on,/hang on,/just a moment,/let me think,/good question,",
    },
    [
        (
            8,
            "Is that correct?/Would you like to {do} your {thing}?/Do you have your {thing} number?/Is {day} okay?/"
            "Are you ready?/Shall I go ahead?/Did you say {city}?/Can I {do} that for you?/Have you been here before?/"
            "Do you want a receipt?/Does that work for you?/Am I speaking with {first}?/Is this your first visit?",
            "{yes}./" * 20
            + "{no}./" * 16
            + "{yes}, {ask}/no, | {wish} {do} my {thing}./{yes}, but | {ask}/well, | {no}.",
        ),
        (
            4,
            "What is your phone number?/Can I have your number, please?/What's the best number to reach you?",
            "{its}{phone}./{its}{phone}./my number is | {phone}./my phone number is {phone}./"
            "you can call me at | {phone}.",
        ),
        (1, "What is the card number?/Please read me the long number.", "{its}#4 | #4 | #4 | #4."),
        (1, "What is your zip code?/And the postal code?", "{its}#5."),
        (1, "What is your PIN?/What are the last four digits?", "{its}#4."),
        (
            1,
            "What is your {thing} number?",
            "{its}#4 | #4./{wait} | it's {letter} {letter} | #3 | #2./{its}#3 | #3 | #3.",
        ),
        (
            3,
            "What is your address?/Where should we send it?/Can you give me the street address?",
            "{its}#3 | {street}, | {city}, | {state}, | #5./{its}#2 {street}, | {city}./{its}#4 | {street}, | "
            "apartment #2, | {city}, | {state}./I live at | #3 {street}, | in {city}./my address is | #3 | {street}.",
        ),
        (
            2,
            "What is your name?/Who am I speaking with?/Can I have your full name?",
            "{its}{first} {last}./my name is {first} {last}./{first} | {last}./this is {first}.",
        ),
        (1, "How do you spell that?", "{its}{letter} {letter} | {letter} {letter} | {letter} {letter} {letter}."),
        (
            1,
            "What is your email address?",
            "{its}{first} | dot {last} | at | mail dot com./{first} #2 | at work dot org.",
        ),
        (1, "What is your date of birth?", "{its}{month} {nth}, | nineteen {tens} {few}./the {nth} of {month} | 19#2."),
        (
            2,
            "What day suits you?/When would you like to come?/What time?/When is that for?",
            "{day}./{time}./{day} at {time}./{wait} | {day}./how about {day}?/maybe | {day}, | around {time}.",
        ),
        (
            1,
            "How many people?/How much would you like to pay?",
            "{few}./{few} people./{tens} {few} dollars./about {tens}.",
        ),
        (1, "Where are you going?/Which city?", "{city}./to {city}./from {city} | to {city}./I'm going to {city}."),
        (
            4,
            "Hello, how can I help you?/Thanks for calling. What can I do for you?/What seems to be the problem?",
            "{wish} {do} my {thing}./hi, | {wish} {do} my {thing}./hello, this is {first}. {wish} {do} a {thing}./"
            "yes, hi. | it's about my {thing}. {trouble}./I have a problem with my {thing}. {trouble}. {ask}/{ask}/"
            "{wish} {do} my {thing}, because {trouble}.",
        ),
        (
            2,
            "Is there anything else?/Anything else I can do for you?/Will that be all?",
            "{no}./no, that's all./that's it, thanks./no, that's everything. thank you./actually, | {ask}/I'm good.",
        ),
        (
            2,
            "Have a nice day./Your {thing} is confirmed./I have sent that to you./Goodbye.",
            "thank you./thanks./great, thank you./you too./bye./thank you, bye./okay, thanks./thank you very much.",
        ),
    ],
    "///Okay. /Thank you. /Got it. /Great, thanks. /Sure, I can help with that. /All right. ",
    spells_digits=True,
)

EXPLAINING = Talk(  # the user leads the listener through a task, step by step
    {
        "thing": "door/box/table/button/screen/corner/bridge/station/church/lid/cable/handle/pan/shelf/menu/page/gate/"
        "stairs/red one/big tree/switch/bowl/window/drawer/car park/river/sign/blue wire/small screw/folder",
        "side": "left/right/top/bottom/middle/end/edge/back/front/other side",
        "by": "to/past/towards/round/under/over/next to/through/along/behind/above/below/into/across",
        "far": "a bit/a little/slightly/straight/all the way/about an inch/for two minutes/slowly/again/halfway",
        "go": "go/move/turn/walk/come/keep going/carry on/head/scroll/pull it/push it/bring it/slide it",
        "way": "up/down/left/right/back/forward/north/south/straight on/round/to the left/to your right",
        "use": "take/open/press/find/hold/click on/pick up/follow/pass/remove/put down/look for/turn over/avoid",
        "then": "///then /and then /and /now /so /okay, /right, /after that /next /first /and then you /you want to /"
        "you need to /you just /now you /so you're going to /I want you to /we're going to ",
        "act": "{go} {way}/{go} {way} {far}/{go} {by} the {thing}/{use} the {thing}/{use} the {thing} on the {side}/"
        "{go} {way} {by} the {thing}/{go} {way} until you reach the {thing}/put it {by} the {thing}/"
        "{go} {by} the {side} of the {thing}",
        "more": "/////; {far}/; {by} the {thing}/; until you get to the {thing}/; so it's on your {side}/ | {far}",
        "step": "{then}{act}{more}",
        "steps": "{step}/{step}; {step}/{step}; {step}; {step}/{step}; {step}; {step}; {step}",
        "check": "do you see the {thing}?/have you got a {thing}?/is there a {thing} on the {side}?/okay?/right?/"
        "are you there?/have you done that?/where are you now?/can you see it?/does that make sense?/"
        "you don't have a {thing}, do you?/what have you got {by} the {thing}?",
        "reply": "yes/yeah/no/uh huh/I have/I think so/no, I haven't/yes, it's on the {side}/no, there's a {thing}",
        "doubt": "{by} the {thing}?/which {thing}?/on the {side}?/how far?/do I {act}?/so I {act}?/where is that?/"
        "is it {by} the {thing}?/you mean the {thing}?/and then what?/the {thing}?",
    },
    [
        (5, "{reply}./{doubt}/{reply}. {doubt}", "{steps}; {check}/{steps}; {check}/{check}/yes; {steps}; {check}"),
        (2, "{doubt}/{reply}./I can't find the {thing}.", "{steps}./no, | {steps}./yes./that's right./well, | {step}."),
    ],
    "",
    spells_digits=True,
)

JAPANESE = Talk(
    {
        "yes": "はい/はい/はい/はい/ええ/うん/そうです/はいそうです/はいお願いします/"
        "お願いします/大丈夫です/いいですよ/わかりました",
        "no": "いいえ/いいえ/いえ/違います/結構です/いりません/まだです/ないです/ううん",
        "name": "田中/佐藤/鈴木/高橋/山本/中村/小林/渡辺",
        "place": "東京都/大阪府/京都府/神奈川県/北海道/福岡県",
        "town": "中央区/北区/港区/緑区/青葉区/西区",
        "block": "本町/栄町/桜台/若葉/旭町",
        "day": "明日/今日/月曜日/金曜日/来週の水曜日/週末/#1月#1日",
        "thing": "コップ/お皿/本/新聞/荷物/リモコン/鍵/傘/飲み物/資料/タオル/箱",
        "spot": "机の上/棚/台所/玄関/冷蔵庫の中/隣の部屋/ソファの横/受付",
        "do": "持ってきて/片付けて/取って/運んで/探して/置いて/捨てて/見せて",
        "please": "ください/くれる？/もらえますか？/くれますか？/ほしいんだけど、いいかな？/ね",
        "desu": "です/です//になります",
        "phone": "0#2 | #4 | #4/090 | #4 | #4/0#1 | #4 | #4/0#2の | #3の | #4/080の | #4の | #4",
    },
    [
        (
            8,
            "よろしいですか？/これで合っていますか？/{day}でいいですか？/{thing}をお持ちしましょうか？/{name}様ですか？/"
            "初めてのご利用ですか？/ご予約はありますか？/準備はできましたか？/{thing}はこれですか？/行きますか？",
            "{yes}。/" * 14 + "{no}。/" * 8 + "{yes}。あと、 | {thing}も{do}{please}/いえ、 | {day}がいいです。",
        ),
        (3, "お電話番号を教えてください。/電話番号は何番ですか？", "{phone}{desu}。/電話番号は、 | {phone}です。"),
        (2, "ご住所をお願いします。/どちらにお届けしますか？", "{place} | {town} | {block} | #1丁目 | #2番{desu}。"),
        (1, "お名前を教えてください。", "{name}{desu}。/{name}と申します。/名前は、 | {name}です。"),
        (2, "いつがよろしいですか？/何時にしますか？", "{day}{desu}。/{day}の、 | #1時でお願いします。/#1時ごろかな。"),
        (1, "何名様ですか？/いくつですか？", "#1人{desu}。/#1つ。/大人#1人と、 | 子供#1人です。"),
        (
            4,
            "ご用件は何でしょうか？/何かお手伝いしましょうか？/次は何をしますか？",
            "{thing}を{do}{please}/{spot}の{thing}を、 | {do}{please}/"
            "じゃあ、 | {spot}に{thing}があるから、 | {do}{please}/"
            "すみません、 | {thing}はどこですか？",
        ),
        (
            2,
            "お持ちしました。/完了しました。/ご予約を承りました。",
            "ありがとう。/ありがとうございます。/どうも。/助かりました。",
        ),
    ],
    "///はい。/かしこまりました。/ありがとうございます。/わかりました。",
    spells_digits=False,
)

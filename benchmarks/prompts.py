"""Model-written wording for each action. The training captions cannot produce these sentences."""

_TURNS = (
    "hang a {side}|turn yourself {side}wards|I spin to my {side} side|把身体转到{zh}侧|"
    "turn so that you face {side}|she turns sharply to her {side}|now turn 90° to your {side}|"
    "wheel round to the {side}"
)
_WORDINGS = {
    "walk": "walk over to the far end|I'm going to stroll onward|make your way forward|朝前面走一走|"
    "walk straight on for a while|he keeps on walking forwards|go onward at a normal pace|saunter ahead",
    "run": "run as if chased|go running down the lane|take off at a jog|快点跑过去|"
    "run straight on|she is sprinting away|jog onward for a while|run as fast as you can",
    "turn left": _TURNS.format(side="left", zh="左"),
    "turn right": _TURNS.format(side="right", zh="右"),
    "jump": "jump off the ground|do a little hop|give one big jump|用力跳一次|"
    "jump straight upward|he leaps where he stands|jump as high as you can|hop up once",
    "sit": "be seated|plop down on a stool|I'd like to sit for a while|找个地方坐一会儿|"
    "sit yourself down|she takes her seat|sit down right where you are|lower yourself onto a seat",
    "kick": "give the bin a good kick|punt the football|kick high|抬腿踢出去|"
    "kick hard with one leg|he kicks at the air|swing a leg in a kick|kick it away",
    "wave": "wave farewell|give them a friendly wave|wave to the camera|向朋友挥挥手|"
    "wave at the crowd|she waves to her mother|lift a hand and wave it|wave cheerfully",
    "walk, turn left, wave": "go on a few paces, hang a left, and wave farewell|"
    "walk onward, turn leftwards, then wave at them|walk straight on, turn to your left and wave to them|"
    "he strolls onward, turns to his left, and waves",
}
PROMPTS = {action: wordings.split("|") for action, wordings in _WORDINGS.items()}

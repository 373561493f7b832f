BEGIN TRANSACTION;
CREATE TABLE actions (
	id VARCHAR(32) NOT NULL,
	session_id VARCHAR(32) NOT NULL,
	at DATETIME NOT NULL,
	action VARCHAR(16) NOT NULL,
	value VARCHAR(40),
	PRIMARY KEY (id),
	FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('4');
CREATE TABLE keys (
	digest VARCHAR(64) NOT NULL,
	name VARCHAR(40) NOT NULL,
	role VARCHAR(16) NOT NULL,
	created_at DATETIME NOT NULL,
	revoked_at DATETIME,
	PRIMARY KEY (digest)
);
INSERT INTO "keys" VALUES('a0da3a4a224358e341ef08930b0dc450a154ab6048a2f11671ee41e404589a6d','pepper','robot','2026-12-31 10:03:02.256277',NULL);
CREATE TABLE participants (
	id VARCHAR(16) NOT NULL,
	study VARCHAR(40) NOT NULL,
	created_at DATETIME NOT NULL,
	condition VARCHAR(40) NOT NULL,
	consent JSON NOT NULL,
	consented_at DATETIME NOT NULL,
	simulated BOOLEAN NOT NULL,
	PRIMARY KEY (id),
	FOREIGN KEY(study) REFERENCES studies (name)
);
INSERT INTO "participants" VALUES('P-7X2VGHB','pilot','2026-12-31 10:03:02.182857','fused','{"take_part": true, "audio": true, "training": false, "memory": true}','2026-12-31 10:03:02.186772',0);
INSERT INTO "participants" VALUES('P-W84K385','pilot','2026-12-31 10:03:02.240201','neutral','{"take_part": true, "audio": false, "training": false, "memory": false}','2026-12-31 10:03:02.240201',0);
CREATE TABLE reviews (
	session_id VARCHAR(32) NOT NULL,
	"index" INTEGER NOT NULL,
	reviewed_at DATETIME NOT NULL,
	emotion VARCHAR(16),
	reply TEXT,
	note TEXT,
	PRIMARY KEY (session_id, "index"),
	FOREIGN KEY(session_id, "index") REFERENCES turns (session_id, "index") ON DELETE CASCADE
);
INSERT INTO "reviews" VALUES('b5f676efe26f4eaba9b084c7aa6e6d7d',1,'2026-12-31 10:03:02.214855','sad',NULL,'Tearful');
CREATE TABLE sessions (
	id VARCHAR(32) NOT NULL,
	created_at DATETIME NOT NULL,
	robot_name TEXT NOT NULL,
	situation TEXT, study VARCHAR(40) REFERENCES studies (name), participant VARCHAR(16) REFERENCES participants (id), condition JSON, mode VARCHAR(16) DEFAULT 'automatic' NOT NULL, expires_at DATETIME, note TEXT, recalls VARCHAR(32), owner VARCHAR(40), holder VARCHAR(32),
	PRIMARY KEY (id)
);
INSERT INTO "sessions" VALUES('b5f676efe26f4eaba9b084c7aa6e6d7d','2026-12-31 10:03:02.189351','Pepper',NULL,'pilot','P-7X2VGHB','{"name": "fused", "affect": "fused", "causes": true, "gestures": true, "empathy": true, "recall": true, "wizard": false}','automatic','2027-12-31 10:03:02.190850',NULL,NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('ccf4b04f07b34fa6810251d2cc992d3e','2026-12-31 10:03:02.216860','Pepper',NULL,'pilot','P-7X2VGHB','{"name": "fused", "affect": "fused", "causes": true, "gestures": true, "empathy": true, "recall": true, "wizard": false}','automatic','2027-12-31 10:03:02.218305',NULL,NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('0f33c2d941c64a70a507953ff4c7ce5a','2026-12-31 10:03:02.220578','Pepper',NULL,'pilot','P-7X2VGHB','{"name": "fused", "affect": "fused", "causes": true, "gestures": true, "empathy": true, "recall": true, "wizard": false}','automatic','2027-12-31 10:03:02.221624',NULL,'b5f676efe26f4eaba9b084c7aa6e6d7d',NULL,NULL);
INSERT INTO "sessions" VALUES('7c72b65b7fd84924a2807efba487c76d','2026-12-31 10:03:02.241621','Pepper',NULL,'pilot','P-W84K385','{"name": "neutral", "affect": "fused", "causes": true, "gestures": true, "empathy": false, "recall": false, "wizard": false}','automatic','2027-12-31 10:03:02.242901',NULL,NULL,NULL,NULL);
CREATE TABLE setups (
	id VARCHAR(16) NOT NULL,
	details JSON NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "setups" VALUES('s-b5f0f739dcee','{"release": "0.1.0", "settings": {}, "weights": {}, "base_models": {}}');
CREATE TABLE studies (
	name VARCHAR(40) NOT NULL,
	created_at DATETIME NOT NULL,
	conditions JSON NOT NULL,
	retention_days INTEGER NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "studies" VALUES('pilot','2026-12-31 10:03:02.173408','[{"name": "fused", "affect": "fused", "causes": true, "gestures": true, "empathy": true, "recall": true, "wizard": false}, {"name": "text-only", "affect": "text", "causes": true, "gestures": true, "empathy": true, "recall": true, "wizard": false}, {"name": "voice-only", "affect": "voice", "causes": true, "gestures": true, "empathy": true, "recall": true, "wizard": false}, {"name": "no-causes", "affect": "fused", "causes": false, "gestures": true, "empathy": true, "recall": true, "wizard": false}, {"name": "no-gestures", "affect": "fused", "causes": true, "gestures": false, "empathy": true, "recall": true, "wizard": false}, {"name": "neutral", "affect": "fused", "causes": true, "gestures": true, "empathy": false, "recall": false, "wizard": false}, {"name": "wizard", "affect": "fused", "causes": true, "gestures": true, "empathy": true, "recall": true, "wizard": true}]',365);
CREATE TABLE turns (
	session_id VARCHAR(32) NOT NULL,
	"index" INTEGER NOT NULL,
	created_at DATETIME NOT NULL,
	heard TEXT NOT NULL,
	reply TEXT NOT NULL,
	affect JSON NOT NULL,
	causes JSON NOT NULL,
	behaviour JSON NOT NULL,
	safety VARCHAR(16),
	interrupted BOOLEAN NOT NULL,
	timings_ms JSON NOT NULL, explanation JSON, author VARCHAR(16), draft TEXT, speech_ms INTEGER, condition VARCHAR(40), setup VARCHAR(16), acknowledged_at DATETIME, writer VARCHAR(32), receipt_key VARCHAR(64), receipt_content VARCHAR(64),
	PRIMARY KEY (session_id, "index"),
	FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE
);
INSERT INTO "turns" VALUES('b5f676efe26f4eaba9b084c7aa6e6d7d',1,'2026-12-31 10:03:02.206644','My gerbil Marmaduke died.','First. Second. Third.','{"text": {"emotion": "sad", "confidence": 0.9, "valence": -0.81, "arousal": -0.4, "emotions": {"sad": 0.9, "afraid": 0.0031, "angry": 0.0031, "annoyed": 0.0031, "anticipating": 0.0031, "anxious": 0.0031, "apprehensive": 0.0031, "ashamed": 0.0031, "caring": 0.0031, "confident": 0.0031, "content": 0.0031, "devastated": 0.0031, "disappointed": 0.0031, "disgusted": 0.0031, "embarrassed": 0.0031, "excited": 0.0031, "faithful": 0.0031, "furious": 0.0031, "grateful": 0.0031, "guilty": 0.0031, "hopeful": 0.0031, "impressed": 0.0031, "jealous": 0.0031, "joyful": 0.0031, "lonely": 0.0031, "nostalgic": 0.0031, "prepared": 0.0031, "proud": 0.0031, "sentimental": 0.0031, "surprised": 0.0031, "terrified": 0.0031, "trusting": 0.0031, "neutral": 0.0031}}, "voice": {"emotion": "sad", "confidence": 0.9114, "valence": -0.648, "arousal": -0.32, "emotions": {"sad": 0.9114, "neutral": 0.038, "angry": 0.0127, "disgusted": 0.0127, "afraid": 0.0127, "joyful": 0.0127}, "valence_error": 0.2, "arousal_error": 0.2, "pitch_hz": 200.0, "level_db": -25.0}, "fused": {"emotion": "sad", "confidence": 0.9777, "valence": -0.7443, "arousal": -0.3697, "emotions": {"sad": 0.9777, "lonely": 0.0035, "devastated": 0.0031, "disappointed": 0.0024, "ashamed": 0.0017, "guilty": 0.0017, "apprehensive": 0.001, "disgusted": 0.001, "afraid": 0.0008, "jealous": 0.0008, "embarrassed": 0.0007, "neutral": 0.0007, "anxious": 0.0007, "angry": 0.0005, "nostalgic": 0.0005, "annoyed": 0.0005, "terrified": 0.0005, "furious": 0.0005, "sentimental": 0.0004, "caring": 0.0002, "prepared": 0.0002, "anticipating": 0.0001, "trusting": 0.0001, "impressed": 0.0001, "hopeful": 0.0001, "confident": 0.0001, "faithful": 0.0001, "content": 0.0001, "joyful": 0.0001, "grateful": 0.0, "surprised": 0.0, "proud": 0.0, "excited": 0.0}}, "mismatch": false}','[{"text": "My gerbil Marmaduke died.", "turn": 1, "score": 0.9, "path": []}]','{"expression": "gentle", "intensity": 0.9901, "gesture": "comfort", "colour": "#6496ff", "voice": {"rate": 0.82, "pitch": 0.92, "volume": 0.8}}',NULL,0,'{"heard": 0, "affect": 0, "causes": 0, "first_clause": 0, "total": 0}','{"graphs": [{"clause": "My gerbil Marmaduke died.", "causes": ["My gerbil Marmaduke died."], "concepts": {"My gerbil Marmaduke died.": "cause", "sad": "emotion"}, "links": [{"source": "My gerbil Marmaduke died.", "relation": "Evokes", "target": "sad"}]}], "steps": []}','agent',NULL,10,'fused','s-b5f0f739dcee',NULL,'be22b704fa1d40c69326077c2640bc13',NULL,NULL);
INSERT INTO "turns" VALUES('0f33c2d941c64a70a507953ff4c7ce5a',1,'2026-12-31 10:03:02.231257','','Welcome back. Last time you told me, "My gerbil Marmaduke died". How are things now?','{"text": null, "voice": null, "fused": null, "mismatch": false}','[]','{"expression": "attentive", "intensity": 0.5, "gesture": "explain", "colour": "#ffffff", "voice": {"rate": 1.0, "pitch": 1.0, "volume": 1.0}}',NULL,0,'{"first_clause": 0, "total": 0}','{"graphs": [], "steps": []}','greeting',NULL,NULL,'fused','s-b5f0f739dcee',NULL,'be22b704fa1d40c69326077c2640bc13',NULL,NULL);
INSERT INTO "turns" VALUES('0f33c2d941c64a70a507953ff4c7ce5a',2,'2026-12-31 10:03:02.236613','We have a kitten now.','First. Second. Third.','{"text": {"emotion": "sad", "confidence": 0.9, "valence": -0.81, "arousal": -0.4, "emotions": {"sad": 0.9, "afraid": 0.0031, "angry": 0.0031, "annoyed": 0.0031, "anticipating": 0.0031, "anxious": 0.0031, "apprehensive": 0.0031, "ashamed": 0.0031, "caring": 0.0031, "confident": 0.0031, "content": 0.0031, "devastated": 0.0031, "disappointed": 0.0031, "disgusted": 0.0031, "embarrassed": 0.0031, "excited": 0.0031, "faithful": 0.0031, "furious": 0.0031, "grateful": 0.0031, "guilty": 0.0031, "hopeful": 0.0031, "impressed": 0.0031, "jealous": 0.0031, "joyful": 0.0031, "lonely": 0.0031, "nostalgic": 0.0031, "prepared": 0.0031, "proud": 0.0031, "sentimental": 0.0031, "surprised": 0.0031, "terrified": 0.0031, "trusting": 0.0031, "neutral": 0.0031}}, "voice": null, "fused": {"emotion": "sad", "confidence": 0.9, "valence": -0.81, "arousal": -0.4, "emotions": {"sad": 0.9, "afraid": 0.0031, "angry": 0.0031, "annoyed": 0.0031, "anticipating": 0.0031, "anxious": 0.0031, "apprehensive": 0.0031, "ashamed": 0.0031, "caring": 0.0031, "confident": 0.0031, "content": 0.0031, "devastated": 0.0031, "disappointed": 0.0031, "disgusted": 0.0031, "embarrassed": 0.0031, "excited": 0.0031, "faithful": 0.0031, "furious": 0.0031, "grateful": 0.0031, "guilty": 0.0031, "hopeful": 0.0031, "impressed": 0.0031, "jealous": 0.0031, "joyful": 0.0031, "lonely": 0.0031, "nostalgic": 0.0031, "prepared": 0.0031, "proud": 0.0031, "sentimental": 0.0031, "surprised": 0.0031, "terrified": 0.0031, "trusting": 0.0031, "neutral": 0.0031}}, "mismatch": false}','[{"text": "We have a kitten now.", "turn": 1, "score": 0.9, "path": []}]','{"expression": "gentle", "intensity": 0.9155, "gesture": "comfort", "colour": "#6496ff", "voice": {"rate": 0.84, "pitch": 0.93, "volume": 0.82}}',NULL,0,'{"heard": 0, "affect": 0, "causes": 0, "first_clause": 0, "total": 0}','{"graphs": [{"clause": "We have a kitten now.", "causes": ["We have a kitten now."], "concepts": {"We have a kitten now.": "cause", "sad": "emotion"}, "links": [{"source": "We have a kitten now.", "relation": "Evokes", "target": "sad"}]}], "steps": []}','agent',NULL,NULL,'fused','s-b5f0f739dcee',NULL,'be22b704fa1d40c69326077c2640bc13',NULL,NULL);
INSERT INTO "turns" VALUES('7c72b65b7fd84924a2807efba487c76d',1,'2026-12-31 10:03:02.251532','Good morning.','I see. Please go on.','{"text": {"emotion": "sad", "confidence": 0.9, "valence": -0.81, "arousal": -0.4, "emotions": {"sad": 0.9, "afraid": 0.0031, "angry": 0.0031, "annoyed": 0.0031, "anticipating": 0.0031, "anxious": 0.0031, "apprehensive": 0.0031, "ashamed": 0.0031, "caring": 0.0031, "confident": 0.0031, "content": 0.0031, "devastated": 0.0031, "disappointed": 0.0031, "disgusted": 0.0031, "embarrassed": 0.0031, "excited": 0.0031, "faithful": 0.0031, "furious": 0.0031, "grateful": 0.0031, "guilty": 0.0031, "hopeful": 0.0031, "impressed": 0.0031, "jealous": 0.0031, "joyful": 0.0031, "lonely": 0.0031, "nostalgic": 0.0031, "prepared": 0.0031, "proud": 0.0031, "sentimental": 0.0031, "surprised": 0.0031, "terrified": 0.0031, "trusting": 0.0031, "neutral": 0.0031}}, "voice": null, "fused": {"emotion": "sad", "confidence": 0.9, "valence": -0.81, "arousal": -0.4, "emotions": {"sad": 0.9, "afraid": 0.0031, "angry": 0.0031, "annoyed": 0.0031, "anticipating": 0.0031, "anxious": 0.0031, "apprehensive": 0.0031, "ashamed": 0.0031, "caring": 0.0031, "confident": 0.0031, "content": 0.0031, "devastated": 0.0031, "disappointed": 0.0031, "disgusted": 0.0031, "embarrassed": 0.0031, "excited": 0.0031, "faithful": 0.0031, "furious": 0.0031, "grateful": 0.0031, "guilty": 0.0031, "hopeful": 0.0031, "impressed": 0.0031, "jealous": 0.0031, "joyful": 0.0031, "lonely": 0.0031, "nostalgic": 0.0031, "prepared": 0.0031, "proud": 0.0031, "sentimental": 0.0031, "surprised": 0.0031, "terrified": 0.0031, "trusting": 0.0031, "neutral": 0.0031}}, "mismatch": false}','[{"text": "Good morning.", "turn": 1, "score": 0.9, "path": []}]','{"expression": "attentive", "intensity": 0.0, "gesture": "explain", "colour": "#ffffff", "voice": {"rate": 1.0, "pitch": 1.0, "volume": 1.0}}',NULL,0,'{"heard": 0, "affect": 0, "causes": 0, "first_clause": 0, "total": 0}','{"graphs": [{"clause": "Good morning.", "causes": ["Good morning."], "concepts": {"Good morning.": "cause", "sad": "emotion"}, "links": [{"source": "Good morning.", "relation": "Evokes", "target": "sad"}]}], "steps": []}','fixed',NULL,NULL,'neutral','s-b5f0f739dcee',NULL,'be22b704fa1d40c69326077c2640bc13',NULL,NULL);
CREATE INDEX ix_participants_study ON participants (study);
CREATE INDEX ix_sessions_participant ON sessions (participant);
CREATE INDEX ix_sessions_expires_at ON sessions (expires_at);
CREATE INDEX ix_sessions_recalls ON sessions (recalls);
CREATE INDEX ix_sessions_order ON sessions (created_at, id);
CREATE INDEX ix_sessions_study ON sessions (study, created_at, id);
CREATE INDEX ix_turns_safety ON turns (safety, session_id);
CREATE INDEX ix_actions_session_id ON actions (session_id);
CREATE UNIQUE INDEX ix_turns_receipt ON turns (session_id, receipt_key);
COMMIT;

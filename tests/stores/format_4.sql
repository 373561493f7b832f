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
INSERT INTO "actions" VALUES('4bffc9b357a644a4b288c4ad74861be2','stored','2026-12-29 15:17:40.672015','edit','1');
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
INSERT INTO "keys" VALUES('9aadc55c13c8b2067fd1624180f9a89033b85b155321bd9cdf08b2461aa850db','nao','robot','2026-12-26 07:00:00.000000',NULL);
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
INSERT INTO "participants" VALUES('P-Q35FC7J','pilot','2026-12-29 15:17:40.607397','fused','{"take_part": true, "audio": true, "training": false, "memory": false}','2026-12-29 15:17:40.607397',0);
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
INSERT INTO "reviews" VALUES('stored',1,'2026-12-29 15:17:40.654407','sad','Is she?','Quiet');
CREATE TABLE sessions (
	id VARCHAR(32) NOT NULL,
	created_at DATETIME NOT NULL,
	robot_name TEXT NOT NULL,
	situation TEXT, study VARCHAR(40) REFERENCES studies (name), participant VARCHAR(16) REFERENCES participants (id), condition JSON, mode VARCHAR(16) DEFAULT 'automatic' NOT NULL, expires_at DATETIME, note TEXT, recalls VARCHAR(32), owner VARCHAR(40), holder VARCHAR(32),
	PRIMARY KEY (id)
);
INSERT INTO "sessions" VALUES('stored','2026-12-26 07:30:13.022089','Nao','A waiting room','pilot','P-Q35FC7J','{"name":"fused","affect":"fused","causes":true,"gestures":true,"empathy":true,"recall":true,"wizard":false}','automatic',NULL,'A rehearsal',NULL,'nao','5d0c1f7e9a3b4c62b8e1f04a7c9d2e63');
CREATE TABLE setups (
	id VARCHAR(16) NOT NULL,
	details JSON NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "setups" VALUES('s-ea94a2317e0b','{"release": "0.1.0", "settings": {"drafts": 3}, "weights": {}, "base_models": {}}');
CREATE TABLE studies (
	name VARCHAR(40) NOT NULL,
	created_at DATETIME NOT NULL,
	conditions JSON NOT NULL,
	retention_days INTEGER NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "studies" VALUES('pilot','2026-12-29 15:17:40.576243','[{"name": "fused", "affect": "fused", "causes": true, "gestures": true, "empathy": true, "recall": true, "wizard": false}, {"name": "neutral", "affect": "fused", "causes": true, "gestures": true, "empathy": false, "recall": false, "wizard": false}]',0);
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
INSERT INTO "turns" VALUES('stored',1,'2026-12-26 07:30:13.044588','Zoë''s fine.','First.','{"text": {"emotion": "neutral", "confidence": 0.9, "valence": 0.0, "arousal": 0.0, "emotions": {"neutral": 0.9, "afraid": 0.0031, "angry": 0.0031, "annoyed": 0.0031, "anticipating": 0.0031, "anxious": 0.0031, "apprehensive": 0.0031, "ashamed": 0.0031, "caring": 0.0031, "confident": 0.0031, "content": 0.0031, "devastated": 0.0031, "disappointed": 0.0031, "disgusted": 0.0031, "embarrassed": 0.0031, "excited": 0.0031, "faithful": 0.0031, "furious": 0.0031, "grateful": 0.0031, "guilty": 0.0031, "hopeful": 0.0031, "impressed": 0.0031, "jealous": 0.0031, "joyful": 0.0031, "lonely": 0.0031, "nostalgic": 0.0031, "prepared": 0.0031, "proud": 0.0031, "sad": 0.0031, "sentimental": 0.0031, "surprised": 0.0031, "terrified": 0.0031, "trusting": 0.0031}}, "voice": {"emotion": "sad", "confidence": 0.9, "valence": -0.81, "arousal": -0.4, "emotions": {"sad": 0.9, "angry": 0.02, "disgusted": 0.02, "afraid": 0.02, "joyful": 0.02, "neutral": 0.02}, "valence_error": 0.37, "arousal_error": 0.2}, "fused": {"emotion": "sad", "confidence": 0.8114, "valence": -0.729, "arousal": -0.36, "emotions": {"sad": 0.8114, "neutral": 0.1094, "disgusted": 0.0182, "afraid": 0.0181, "angry": 0.018, "joyful": 0.018, "lonely": 0.0014, "devastated": 0.0012, "disappointed": 0.001, "guilty": 0.0008, "ashamed": 0.0007, "apprehensive": 0.0004, "nostalgic": 0.0002, "embarrassed": 0.0002, "sentimental": 0.0002, "jealous": 0.0001, "anxious": 0.0001, "caring": 0.0001, "prepared": 0.0001, "annoyed": 0.0001, "trusting": 0.0, "impressed": 0.0, "anticipating": 0.0, "hopeful": 0.0, "faithful": 0.0, "confident": 0.0, "terrified": 0.0, "furious": 0.0, "content": 0.0, "grateful": 0.0, "proud": 0.0, "surprised": 0.0, "excited": 0.0}}, "mismatch": true}','[{"text": "Zo\u00eb''s fine", "turn": 1, "score": 0.5, "path": ["fine", "sad"]}]','{"expression": "gentle", "intensity": 0.8165, "gesture": "comfort", "colour": "#6496ff", "voice": {"rate": 0.85, "pitch": 0.93, "volume": 0.84}}',NULL,1,'{"heard": 0, "affect": 0, "first_clause": 0, "total": 0}','{"graphs": [{"clause": "Zo\u00eb''s fine", "causes": ["Zo\u00eb''s fine"], "concepts": {"fine": "cause", "sad": "emotion"}, "links": [{"source": "fine", "relation": "Evokes", "target": "sad"}]}], "steps": [{"token": " First", "gate": 0.1, "weights": {"fine": 1.0}}]}','edited','Second.',900,'fused','s-ea94a2317e0b',NULL,'5d0c1f7e9a3b4c62b8e1f04a7c9d2e63','a7937b64b8caa58f03721bb6bacf5c78cb235febe0e70b1b84cd99541461a08e','c70e98b3864dd1de91a5884ef0f050a3b84fb8969fe8a88885ecaf2b59ec9c82');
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

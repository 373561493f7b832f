BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('2');
CREATE TABLE sessions (
	id VARCHAR(32) NOT NULL,
	created_at DATETIME NOT NULL,
	robot_name TEXT NOT NULL,
	situation TEXT,
	PRIMARY KEY (id)
);
INSERT INTO "sessions" VALUES('stored','2026-12-26 07:30:13.022089','Nao','A waiting room');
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
	timings_ms JSON NOT NULL, explanation JSON,
	PRIMARY KEY (session_id, "index"),
	FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE
);
INSERT INTO "turns" VALUES('stored',1,'2026-12-26 07:30:13.044588','Zoë''s fine.','First.','{"text": {"emotion": "neutral", "confidence": 0.9, "valence": 0.0, "arousal": 0.0, "emotions": {"neutral": 0.9, "afraid": 0.0031, "angry": 0.0031, "annoyed": 0.0031, "anticipating": 0.0031, "anxious": 0.0031, "apprehensive": 0.0031, "ashamed": 0.0031, "caring": 0.0031, "confident": 0.0031, "content": 0.0031, "devastated": 0.0031, "disappointed": 0.0031, "disgusted": 0.0031, "embarrassed": 0.0031, "excited": 0.0031, "faithful": 0.0031, "furious": 0.0031, "grateful": 0.0031, "guilty": 0.0031, "hopeful": 0.0031, "impressed": 0.0031, "jealous": 0.0031, "joyful": 0.0031, "lonely": 0.0031, "nostalgic": 0.0031, "prepared": 0.0031, "proud": 0.0031, "sad": 0.0031, "sentimental": 0.0031, "surprised": 0.0031, "terrified": 0.0031, "trusting": 0.0031}}, "voice": {"emotion": "sad", "confidence": 0.9, "valence": -0.81, "arousal": -0.4, "emotions": {"sad": 0.9, "angry": 0.02, "disgusted": 0.02, "afraid": 0.02, "joyful": 0.02, "neutral": 0.02}, "valence_error": 0.37, "arousal_error": 0.2}, "fused": {"emotion": "sad", "confidence": 0.8114, "valence": -0.729, "arousal": -0.36, "emotions": {"sad": 0.8114, "neutral": 0.1094, "disgusted": 0.0182, "afraid": 0.0181, "angry": 0.018, "joyful": 0.018, "lonely": 0.0014, "devastated": 0.0012, "disappointed": 0.001, "guilty": 0.0008, "ashamed": 0.0007, "apprehensive": 0.0004, "nostalgic": 0.0002, "embarrassed": 0.0002, "sentimental": 0.0002, "jealous": 0.0001, "anxious": 0.0001, "caring": 0.0001, "prepared": 0.0001, "annoyed": 0.0001, "trusting": 0.0, "impressed": 0.0, "anticipating": 0.0, "hopeful": 0.0, "faithful": 0.0, "confident": 0.0, "terrified": 0.0, "furious": 0.0, "content": 0.0, "grateful": 0.0, "proud": 0.0, "surprised": 0.0, "excited": 0.0}}, "mismatch": true}','[{"text": "Zo\u00eb''s fine", "turn": 1, "score": 0.5, "path": ["fine", "sad"]}]','{"expression": "gentle", "intensity": 0.8165, "gesture": "comfort", "colour": "#6496ff", "voice": {"rate": 0.85, "pitch": 0.93, "volume": 0.84}}',NULL,1,'{"heard": 0, "affect": 0, "first_clause": 0, "total": 0}','{"graphs": [{"clause": "Zo\u00eb''s fine", "causes": ["Zo\u00eb''s fine"], "concepts": {"fine": "cause", "sad": "emotion"}, "links": [{"source": "fine", "relation": "Evokes", "target": "sad"}]}], "steps": [{"token": " First", "gate": 0.1, "weights": {"fine": 1.0}}]}');
COMMIT;

CREATE TABLE responses (
    tool TEXT NOT NULL, arguments TEXT NOT NULL, response TEXT NOT NULL, source TEXT NOT NULL,
    UNIQUE (tool, arguments));
INSERT INTO responses VALUES (
    '["Food_Drink", "tea_shop_for_Food_Drink", "is_id"]', '{"cups": 2, "tea": "oolong"}',
    '{"error": "", "response": "Tieguanyin"}', 'simulated');
PRAGMA user_version = 1;

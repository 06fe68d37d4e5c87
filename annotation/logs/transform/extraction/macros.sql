-- How a cell's text becomes a stored value. A macro repeats its argument, so pass it a column.

CREATE OR REPLACE MACRO trimmed(t) AS CASE
    WHEN t = '' OR (t >= '!' AND t < e'\x7f' AND t[-1] BETWEEN '!' AND '~') THEN t
    ELSE regexp_replace(t, '^[\s\pZ\x{feff}]+|[\s\pZ\x{feff}]+$', '', 'g') END;

CREATE OR REPLACE MACRO clean(t) AS nfc_normalize(trimmed(t));

CREATE OR REPLACE MACRO storable(t) AS if(contains(t, chr(0)), replace(t, chr(0), ''), t);

CREATE OR REPLACE MACRO is_json(t) AS starts_with(t, '{') OR starts_with(t, '[');

CREATE OR REPLACE MACRO join_lines(texts) AS
    nullif(array_to_string(list_filter(texts, lambda t: t <> ''), chr(10)), '');

CREATE OR REPLACE MACRO is_blank(t) AS
    t IS NULL OR lower(trim(t)) IN ('', '-', 'na', 'n/a', '#n/a', 'nan', 'none', 'null')
    OR regexp_full_match(t, '#[A-Z/0]+[!?]');

CREATE OR REPLACE MACRO is_python_literal(t) AS
    CASE WHEN is_json(t) THEN regexp_matches(t, '^[\[{(\s]+u?''') ELSE false END;

CREATE OR REPLACE MACRO keep_finite(n) AS CASE WHEN isfinite(n) THEN n END;

CREATE OR REPLACE MACRO to_ascii_digits(t) AS
    trim(translate(t, '０１２３４５６７８９．，％－＋−　' || chr(160), '0123456789.,%-+-  '));

-- A decimal comma and a percent sign are accepted.
CREATE OR REPLACE MACRO parse_number(t) AS keep_finite(coalesce(
    try_cast(t AS DOUBLE),
    try_cast(regexp_replace(replace(to_ascii_digits(t), ',', '.'), '\s*%$', 'e-2') AS DOUBLE)));

-- A comma or a space separates thousands.
CREATE OR REPLACE MACRO parse_count(t) AS CASE
    WHEN regexp_full_match(to_ascii_digits(t), '(\d{1,12}|\d{1,3}([, ]\d{3}){1,3})(\.0{1,2})?')
    THEN regexp_replace(to_ascii_digits(t), '[, ]|\.0+$', '', 'g')::BIGINT END;

-- Writes 2.0 as 2 in JSON, except inside strings.
CREATE OR REPLACE MACRO normalize_numbers(t) AS
    regexp_replace(t, '("(?:[^"\\]|\\.)*")|(\d)\.0+\b', '\1\2', 'g');

CREATE OR REPLACE MACRO get_entries(t) AS map_entries(try(from_json(t, '"MAP(VARCHAR, VARCHAR)"')));

CREATE OR REPLACE MACRO get_texts(t) AS try(json_extract_string(t, '$[*]'));

-- The order of an object's keys is no difference, and Dialogflow's varies from call to call.
CREATE OR REPLACE MACRO normalize_slot_value(t) AS coalesce(
    CASE WHEN starts_with(t, '{') THEN try(json_normalize(t)::VARCHAR) END, clean(storable(t)));

-- Slots that only need sorting, which is faster on their text than on structs.
CREATE OR REPLACE MACRO is_canonical_slots(t) AS regexp_full_match(t, replace(
    '\[\{"name":"W","value":"W"\}(,\{"name":"W","value":"W"\})*\]',
    'W', '[!#-\[\]-~一-鿿]+( [!#-\[\]-~一-鿿]+)*'));

CREATE OR REPLACE MACRO sort_slots(t) AS if(NOT contains(t, '"},{"'), t,
    '[{"name":"' || replace(array_to_string(
        list_sort(string_split(replace(t[11:-4], '","value":"', chr(1)), '"},{"name":"')),
        '"},{"name":"'), chr(1), '","value":"') || '"}]');

-- Two extractors that find the same value at the same offset give one slot.
CREATE OR REPLACE MACRO remove_repeated_spans(slots) AS list_transform(
    list_filter(slots, lambda slot, position:
        slot.start IS NULL OR list_position(slots, slot) = position),
    lambda slot: {name: slot.name, value: slot.value, text: slot.text});

-- Rasa's response selector refines the intent `faq` to `faq/hours`.
CREATE OR REPLACE MACRO get_retrieval_intent(selector, intent) AS coalesce(list_filter(
    try(json_extract_string(selector, '$.*.response.intent_response_key')),
    lambda key: starts_with(key, intent || '/'))[1], intent);

-- Slots written as {"city": "Paris", "day": ["Monday", "Friday"]}. An empty one was not filled.
CREATE OR REPLACE MACRO parse_slot_object(t) AS flatten(list_transform(get_entries(t), lambda slot:
    list_transform(
        list_filter(coalesce(if(starts_with(slot.value, '['), get_texts(slot.value), NULL), [slot.value]),
            lambda entry: entry <> ''),
        lambda entry: {name: slot.key, value: entry, text: NULL::VARCHAR})));

-- Slots written as city=Paris; day=Monday.
CREATE OR REPLACE MACRO parse_slot_text(t) AS list_transform(
    list_filter(regexp_split_to_array(t, '[;；|\n]'), lambda pair: trim(pair) <> ''),
    lambda pair: {
        name: regexp_extract(pair, '^([^=:：]+)[=:：]', 1),
        value: regexp_extract(pair, '[=:：](.*)', 1),
        text: NULL::VARCHAR});

-- Intents with scores as an object, a list of objects, of pairs or of names, or names in a text.
CREATE OR REPLACE MACRO parse_ranking(t) AS CASE
    WHEN starts_with(t, '{') THEN list_transform(get_entries(t), lambda entry: {
        intent: entry.key,
        score: coalesce(try_cast(entry.value AS DOUBLE), try((entry.value ->> 'score')::DOUBLE))})
    WHEN starts_with(t, '[') THEN list_transform(
        list_transform(try(json_extract(t, '$[*]')), lambda entry: json_extract_string(entry, [
            '$.name', '$.intent', '$.label', '$.category', '$[0]', '$',
            '$.confidence', '$.score', '$.intent_confidence', '$.confidenceScore', '$[1]'])),
        lambda f: {
            intent: coalesce(f[1], f[2], f[3], f[4], f[5], if(is_json(f[6]), NULL, f[6])),
            score: try_cast(coalesce(f[7], f[8], f[9], f[10], f[11]) AS DOUBLE)})
    WHEN t <> '' THEN list_transform(regexp_split_to_array(t, '[;；|,，]'),
        lambda entry: {intent: entry, score: NULL::DOUBLE})
    END;

-- Best first, ties by name. Candidates without a score keep their order.
CREATE OR REPLACE MACRO sort_ranking(ranking) AS list_transform(
    list_sort(list_transform(ranking, lambda entry, position: {
        negated_score: -keep_finite(entry.score),
        position: if(entry.score IS NULL, position, 0),
        intent: clean(storable(entry.intent))})),
    lambda entry: {intent: entry.intent, score: -entry.negated_score});

-- `roles` maps the names of speakers to roles.
CREATE OR REPLACE MACRO parse_turns(t, roles) AS coalesce(
    CASE WHEN starts_with(t, '[') THEN list_transform(
        list_transform(try(json_extract(t, '$[*]')), lambda turn: json_extract_string(turn, [
            '$.role', '$.speaker', '$.from',
            '$.text', '$.content', '$.utterance', '$.value', '$'])),
        lambda f: {
            role: coalesce(roles[lower(coalesce(f[1], f[2], f[3]))], ''),
            text: storable(coalesce(f[4], f[5], f[6], f[7], f[8], ''))}) END,
    [{role: '', text: storable(t)}]);

CREATE OR REPLACE MACRO parse_context(t, roles) AS
    if(coalesce(trim(t), '') IN ('', '[]'), '', to_json(parse_turns(t, roles))::VARCHAR);

-- Unix time in seconds to nanoseconds, 20240131, or a spreadsheet's count of days.
CREATE OR REPLACE MACRO parse_numeric_time(n) AS CASE
    WHEN n BETWEEN 20000 AND 80000
        THEN (TIMESTAMP '1899-12-30' + to_seconds(round(n * 86400)))::TIMESTAMPTZ
    WHEN n BETWEEN 19700101 AND 21001231
        THEN try_strptime(n::BIGINT::VARCHAR, '%Y%m%d')::TIMESTAMPTZ
    WHEN n BETWEEN 19700101e6 AND 21001231e6
        THEN try_strptime(n::BIGINT::VARCHAR, '%Y%m%d%H%M%S')::TIMESTAMPTZ
    WHEN n BETWEEN 1e8 AND 5e18 THEN to_timestamp(n / 1000 ** floor((log10(n) - 8) / 3)) END;

CREATE OR REPLACE MACRO parse_iso_time(t) AS coalesce(
    try_cast(t AS TIMESTAMPTZ),
    try_strptime(t, ['%Y-%m-%d %I:%M:%S %p', '%Y-%m-%d %I:%M %p'])::TIMESTAMPTZ);

-- `year_last` rewrites 01/02/2024 as the user meant it. Times without a zone are the site's.
CREATE OR REPLACE MACRO parse_time(t, year_last) AS make_timestamp(epoch_us(CASE
    WHEN regexp_matches(t, '^\d{4}-') THEN parse_iso_time(t)
    WHEN try_cast(t AS DOUBLE) IS NOT NULL THEN parse_numeric_time(try_cast(t AS DOUBLE))
    WHEN regexp_matches(t, '^\d{4}[/.年]') THEN
        parse_iso_time(trim(regexp_replace(t, '^(\d+)[/.年](\d+)[/.月](\d+)日? ?', '\1-\2-\3 ')))
    WHEN regexp_matches(t, '^\d\d?[/.-]\d\d?[/.-]\d\d') THEN parse_iso_time(
        regexp_replace(t, '^(\d+)[/.-](\d+)[/.-](?:20)?(\d\d)\b,?', year_last))
    ELSE try_strptime(regexp_replace(replace(t, ',', ''), '(\pL)-|-(\pL)', '\1 \2', 'g'), [
        '%d %b %Y %H:%M:%S', '%d %b %Y %H:%M', '%d %b %Y', '%d %B %Y %H:%M:%S', '%d %B %Y',
        '%b %d %Y %H:%M:%S', '%b %d %Y %I:%M %p', '%b %d %Y', '%B %d %Y'])::TIMESTAMPTZ END));

-- Baidu UNIT scores task intents out of 100 and small talk out of 1.
CREATE OR REPLACE MACRO scale_percent(score) AS if(score > 1, score / 100, score);

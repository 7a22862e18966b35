-- An owner's lease is live until expires. Once it is known to have ended,
-- expires is -infinity, and the row stays so that it cannot start again.
CREATE TABLE quire.owners (
    name    text PRIMARY KEY,
    expires timestamptz NOT NULL
);

-- The owners that are nodes of a cluster. A row counts only while its lease is live.
CREATE TABLE quire.members (
    owner   text PRIMARY KEY,
    address text NOT NULL,
    leaving boolean NOT NULL
);

-- Messages between nodes that are too large to send. A lost one is sent again.
CREATE UNLOGGED TABLE quire.parcels (
    id      text PRIMARY KEY,
    created timestamptz NOT NULL DEFAULT now(),
    data    bytea NOT NULL
);

-- One sequence for all sessions, so that no epoch returns after a delete.
CREATE SEQUENCE quire.epochs;

-- A row without entries is only a claim.
CREATE TABLE quire.sessions (
    id         text COLLATE "C" PRIMARY KEY,
    key        bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    owner      text,
    epoch      bigint NOT NULL DEFAULT 0,
    entries    bigint NOT NULL DEFAULT 0,
    size       bigint NOT NULL DEFAULT 0,
    unfinished boolean NOT NULL DEFAULT false,
    updated    timestamptz
) WITH (fillfactor = 80);
CREATE INDEX sessions_unfinished ON quire.sessions (owner) WHERE unfinished;

-- after and start are the log's entries and bytes before the batch.
CREATE TABLE quire.batches (
    session  bigint NOT NULL,
    after    bigint NOT NULL,
    start    bigint NOT NULL,
    checksum bigint NOT NULL,
    frames   bytea NOT NULL,
    PRIMARY KEY (session, after)
);

-- A content is the bytes of a blob, which several sessions may name.
-- While it is being written, uploading is the time of its last chunk.
CREATE TABLE quire.contents (
    key       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uploading timestamptz
);
CREATE INDEX contents_uploading ON quire.contents (uploading) WHERE uploading IS NOT NULL;

CREATE TABLE quire.chunks (
    content bigint NOT NULL REFERENCES quire.contents ON DELETE CASCADE,
    start   bigint NOT NULL,
    data    bytea NOT NULL,
    PRIMARY KEY (content, start)
);

CREATE TABLE quire.blobs (
    session text COLLATE "C" NOT NULL,
    id      text COLLATE "C" NOT NULL,
    size    bigint NOT NULL,
    content bigint NOT NULL REFERENCES quire.contents,
    PRIMARY KEY (session, id)
);
CREATE INDEX blobs_content ON quire.blobs (content);

-- The default compression would cost more than the rest of a write.
ALTER TABLE quire.batches ALTER frames SET STORAGE EXTERNAL;
ALTER TABLE quire.chunks ALTER data SET STORAGE EXTERNAL;
ALTER TABLE quire.parcels ALTER data SET STORAGE EXTERNAL;

-- Every write is a procedure that ends its own transaction. A plain statement
-- would keep its locks until the client's Sync message, which a frozen or
-- partitioned client may never deliver, and no server timeout covers that wait.

CREATE FUNCTION quire.is_live(_owner text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (SELECT FROM quire.owners WHERE name = _owner AND expires > clock_timestamp());
END $$;

-- Locks a session's row, and returns it if the claim is current.
CREATE FUNCTION quire.lock_claim(_id text, _owner text, _epoch bigint) RETURNS quire.sessions LANGUAGE plpgsql AS $$
DECLARE
    claimed quire.sessions;
BEGIN
    SELECT * INTO claimed FROM quire.sessions WHERE id = _id AND owner = _owner AND epoch = _epoch FOR NO KEY UPDATE;
    RETURN CASE WHEN FOUND AND quire.is_live(_owner) THEN claimed END;
END $$;

CREATE PROCEDURE quire.renew(_owner text, _ttl interval, INOUT renewed boolean DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO quire.owners AS o (name, expires) VALUES (_owner, clock_timestamp() + _ttl)
    ON CONFLICT (name) DO UPDATE SET expires = clock_timestamp() + _ttl WHERE o.expires > clock_timestamp();
    renewed := FOUND;
    COMMIT;
END $$;

CREATE PROCEDURE quire.resign(_owner text) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO quire.owners (name, expires) VALUES (_owner, '-infinity')
    ON CONFLICT (name) DO UPDATE SET expires = '-infinity';
    COMMIT;
END $$;

-- granted is the new epoch, or null if the claim is refused.
CREATE PROCEDURE quire.claim(_id text, _owner text, INOUT granted bigint DEFAULT NULL, INOUT live boolean DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    holder text;
BEGIN
    -- This locks the row, so it waits for an append that has passed its checks.
    INSERT INTO quire.sessions AS s (id) VALUES (_id)
    ON CONFLICT (id) DO UPDATE SET owner = s.owner RETURNING s.owner INTO holder;
    live := quire.is_live(_owner);
    IF live AND holder <> _owner THEN
        -- A renewal may have passed its check and not yet committed. Writing
        -- to the holder's row waits for it, and shuts out any later one.
        UPDATE quire.owners SET expires = '-infinity'
        WHERE name = holder AND expires > '-infinity' AND expires <= clock_timestamp();
    END IF;
    IF NOT live OR EXISTS (SELECT FROM quire.owners WHERE name = holder AND name <> _owner AND expires > '-infinity') THEN
        ROLLBACK;
        RETURN;
    END IF;
    UPDATE quire.sessions SET owner = _owner, epoch = nextval('quire.epochs') WHERE id = _id RETURNING epoch INTO granted;
    COMMIT;
END $$;

CREATE PROCEDURE quire.release(_id text, _owner text, _epoch bigint) LANGUAGE plpgsql AS $$
DECLARE
    length bigint;
BEGIN
    UPDATE quire.sessions SET owner = NULL WHERE id = _id AND owner = _owner AND epoch = _epoch RETURNING entries INTO length;
    IF length = 0 THEN
        DELETE FROM quire.sessions WHERE id = _id;
    END IF;
    COMMIT;
END $$;

-- had is the number of entries before the call, or null if the claim is fenced.
CREATE PROCEDURE quire.append(_id text, _owner text, _epoch bigint, _after bigint, _count bigint,
    _unfinished boolean, _checksum bigint, _frames bytea, INOUT had bigint DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    claimed quire.sessions := quire.lock_claim(_id, _owner, _epoch);
BEGIN
    had := claimed.entries;
    IF had = _after THEN
        IF claimed.size + length(_frames) > 4294967295 THEN
            RAISE 'the log would pass its limit of 4 GiB';
        END IF;
        INSERT INTO quire.batches (session, after, start, checksum, frames) VALUES (claimed.key, _after, claimed.size, _checksum, _frames);
        UPDATE quire.sessions
        SET entries = _after + _count, size = size + length(_frames), unfinished = _unfinished, updated = clock_timestamp()
        WHERE id = _id;
    END IF;
    COMMIT;
END $$;

CREATE PROCEDURE quire.delete(_id text, _owner text, _epoch bigint, INOUT deleted boolean DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    claimed quire.sessions := quire.lock_claim(_id, _owner, _epoch);
    named bigint[];
BEGIN
    deleted := claimed.key IS NOT NULL;
    IF deleted THEN
        DELETE FROM quire.batches WHERE session = claimed.key;
        DELETE FROM quire.sessions WHERE id = _id;
        -- With the contents locked, no share or other delete can change who names them.
        named := ARRAY(SELECT key FROM quire.contents
            WHERE key IN (SELECT content FROM quire.blobs WHERE session = _id) ORDER BY key FOR UPDATE);
        DELETE FROM quire.blobs WHERE session = _id AND content = ANY (named);
        DELETE FROM quire.contents c WHERE key = ANY (named) AND NOT EXISTS (SELECT FROM quire.blobs WHERE content = c.key);
    END IF;
    COMMIT;
END $$;

-- The first chunk comes with upload zero, and the last with the blob's id.
CREATE PROCEDURE quire.put_chunk(_session text, _blob text, _start bigint, _data bytea, INOUT upload bigint) LANGUAGE plpgsql AS $$
BEGIN
    IF upload = 0 THEN
        DELETE FROM quire.contents WHERE key = ANY (ARRAY(
            SELECT key FROM quire.contents WHERE uploading < now() - interval '1 day' LIMIT 1 FOR UPDATE SKIP LOCKED));
        INSERT INTO quire.contents (uploading) VALUES (now()) RETURNING key INTO upload;
    END IF;
    UPDATE quire.contents SET uploading = CASE WHEN _blob = '' THEN now() END WHERE key = upload;
    IF NOT FOUND THEN
        RAISE 'the upload was idle for a day, and has been removed';
    END IF;
    INSERT INTO quire.chunks (content, start, data) VALUES (upload, _start, _data);
    IF _blob <> '' THEN
        INSERT INTO quire.blobs (session, id, size, content) VALUES (_session, _blob, _start + length(_data), upload) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            DELETE FROM quire.contents WHERE key = upload;
        END IF;
    END IF;
    COMMIT;
END $$;

CREATE PROCEDURE quire.abandon_upload(_upload bigint) LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM quire.contents WHERE key = _upload AND uploading IS NOT NULL;
    COMMIT;
END $$;

CREATE PROCEDURE quire.share_blobs(_from text, _to text, _ids text[]) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO quire.blobs (session, id, size, content)
    SELECT _to, b.id, b.size, b.content FROM quire.blobs b JOIN quire.contents c ON c.key = b.content
    WHERE b.session = _from AND b.id = ANY (_ids) ORDER BY c.key FOR KEY SHARE OF c
    ON CONFLICT DO NOTHING;
    COMMIT;
END $$;

CREATE PROCEDURE quire.announce(_owner text, _address text, _leaving boolean, INOUT live boolean DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM quire.members WHERE owner = ANY (ARRAY(
        SELECT m.owner FROM quire.members m JOIN quire.owners o ON o.name = m.owner
        WHERE o.expires < now() - interval '1 minute' FOR UPDATE OF m SKIP LOCKED));
    live := quire.is_live(_owner);
    IF live THEN
        INSERT INTO quire.members (owner, address, leaving) VALUES (_owner, _address, _leaving)
        ON CONFLICT (owner) DO UPDATE SET address = _address, leaving = _leaving;
    END IF;
    COMMIT;
END $$;

CREATE PROCEDURE quire.put_parcel(_id text, _data bytea) LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM quire.parcels WHERE id = ANY (ARRAY(
        SELECT id FROM quire.parcels WHERE created < now() - interval '15 minutes' FOR UPDATE SKIP LOCKED));
    INSERT INTO quire.parcels (id, data) VALUES (_id, _data);
    COMMIT;
END $$;

CREATE PROCEDURE quire.take_parcel(_id text, INOUT taken bytea DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM quire.parcels WHERE id = _id RETURNING data INTO taken;
    COMMIT;
END $$;

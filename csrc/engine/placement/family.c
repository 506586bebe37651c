#include "engine/placement/family.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/numeric.h"
#include "engine/placement/history.h"
#include "engine/placement/machine.h"

enum { MOST_ORIGINS = 8, OMEN_COUNT = 512, WINS_TO_TRUST = 2 };

/* A device has won a family only if its world took less than this share of the host's time. */
static const double WINNING_SHARE = 0.9;

struct vcl_family {
    vcl_books books;
    int member_count, origin_count;
    vcl_storage *members;
    uint64_t origins[MOST_ORIGINS]; /* The first tasks of the families that merged into this. */
};

/* Where families that began with a certain task turned out to belong. A function that is called
 * again and again on new arrays can then start there, rather than earn the move each time. */
typedef struct {
    uint64_t origin;
    int device, wins;
} omen;

static omen omens[OMEN_COUNT];
static vcl_family *latest;
static double worlds[VCL_MAX_DEVICES];

/* Borrowed arrays have to go back when the call ends, so their families fare differently. */
static uint64_t origin_of(const vcl_uses *uses, uint64_t signature) {
    for (int i = 0; i < uses->count; i++)
        signature = vcl_hash_word(signature, uses->items[i].storage->release_owner != NULL);
    return signature;
}

static omen *omen_for(uint64_t origin) {
    return &omens[(origin >> 32) % OMEN_COUNT];
}

/* Gives the home of a new family. */
static int found(const vcl_uses *uses, uint64_t signature, vcl_books *books) {
    const vcl_storage *largest = uses->items[0].storage;
    for (int i = 1; i < uses->count; i++) {
        const vcl_storage *storage = uses->items[i].storage;
        if (storage->valid && (!largest->valid || storage->bytes > largest->bytes))
            largest = storage;
    }
    if (largest->valid && !(largest->valid & VCL_ON_HOST))
        return __builtin_ctz(largest->valid);
    uint64_t origin = origin_of(uses, signature);
    const omen *known = omen_for(origin);
    if (known->origin != origin)
        return 0;
    books->is_wary = known->wins >= WINS_TO_TRUST && known->device == 0;
    return known->wins >= WINS_TO_TRUST ? known->device : 0;
}

static bool is_first_of_its_family(const vcl_uses *uses, int position) {
    for (int i = 0; i < position; i++)
        if (uses->items[i].storage->family == uses->items[position].storage->family)
            return false;
    return true;
}

/* A device that the family has not heard of starts level with the host. */
static void add_books(vcl_books *sum, const vcl_books *part) {
    FOR_EACH_DEVICE (device, sum->devices) {
        int known = part->devices >> device & 1U ? device : 0;
        sum->total[device] += part->total[known];
        sum->lag[device] += part->lag[known];
    }
    sum->bytes += part->bytes;
    sum->peak_bytes = vcl_max(sum->peak_bytes, part->peak_bytes);
    sum->birth = part->birth < sum->birth ? part->birth : sum->birth;
}

static void open_books(const vcl_uses *uses, uint64_t signature, vcl_books *books) {
    const vcl_books *largest = NULL;
    for (int i = 0; i < uses->count; i++) {
        const vcl_storage *storage = uses->items[i].storage;
        if (!storage->family) {
            books->bytes += vcl_storage_is_tied_to_host(storage) ? 0 : storage->bytes;
        } else if (is_first_of_its_family(uses, i)) {
            const vcl_books *part = &storage->family->books;
            add_books(books, part);
            largest = !largest || part->bytes > largest->bytes ? part : largest;
        }
    }
    books->peak_bytes = vcl_max(books->peak_bytes, books->bytes);
    int home = largest ? largest->home : found(uses, signature, books);
    books->home = books->devices >> home & 1U ? home : 0;
    books->is_new = !largest;
    books->is_wary |= largest && largest->is_wary;
    books->has_moved = largest && largest->has_moved && books->home == home;
}

/* However far behind a world has fallen, it could have caught up by moving everything, there and
 * back. The bound is twice that, which leaves room for every toll. */
static void forgive(vcl_books *books) {
    double least = INFINITY, bound = 0;
    FOR_EACH_DEVICE (device, books->devices) {
        double move = 4 * vcl_uses_download_seconds(device, books->peak_bytes) +
                      vcl_prices_of(device)->seconds[VCL_PRICE_LAUNCH];
        least = books->lag[device] < least ? books->lag[device] : least;
        bound = move > bound ? move : bound;
    }
    FOR_EACH_DEVICE (device, books->devices) {
        double lag = books->lag[device] - least;
        books->lag[device] = lag < bound ? lag : bound;
    }
}

/* A family too large for the device would be evicted piece by piece, and uploaded again. */
static bool fits(const vcl_books *books, int device) {
    const vcl_device *known = vcl_machine_device(device);
    return !known || books->bytes <= known->memory_bytes;
}

static double world_seconds(const vcl_uses *uses, const vcl_books *books, const double *run,
                            int device) {
    bool runs_there = run[device] < INFINITY, keeps = fits(books, device);
    double seconds = runs_there ? run[device] : run[0];
    for (int i = 0; i < uses->count; i++) {
        const vcl_storage *storage = uses->items[i].storage;
        bool is_tied = vcl_storage_is_tied_to_host(storage);
        uint32_t places = storage->valid | (is_tied ? 0 : storage->supposed);
        if (uses->items[i].is_needed && runs_there)
            seconds += vcl_uses_move_seconds(storage, keeps ? places : VCL_ON_HOST, device);
        else if (uses->items[i].is_needed && storage->is_unread)
            seconds += vcl_uses_download_seconds(device, storage->bytes);
        if (uses->items[i].is_written && runs_there && (is_tied || !keeps))
            seconds += vcl_uses_download_seconds(device, storage->bytes);
    }
    return seconds;
}

/* The lead that `device` needs. Leaving a device means fetching the family from it. On leaving the
 * host the uploads are in the books already, but the task may be the last, its results wanted.
 * A wary family expects a short life, and asks for a round trip of all its arrays on top. */
static double toll(const vcl_uses *uses, const vcl_books *books, int device) {
    if (vcl_machine_is_remote(books->home))
        return vcl_uses_download_seconds(books->home, books->bytes);
    double seconds = books->is_wary ? 2 * vcl_uses_download_seconds(device, books->bytes) : 0;
    for (int i = 0; i < uses->count; i++)
        if (uses->items[i].is_written && !vcl_storage_is_tied_to_host(uses->items[i].storage))
            seconds += vcl_uses_download_seconds(device, uses->items[i].storage->bytes);
    return seconds;
}

static int leader_of(const vcl_uses *uses, const vcl_books *books) {
    int leader = books->home;
    double least = books->lag[leader];
    FOR_EACH_DEVICE (device, books->devices) {
        double lag =
            books->lag[device] < least ? books->lag[device] + toll(uses, books, device) : INFINITY;
        if (lag < least) {
            least = lag;
            leader = device;
        }
    }
    return leader;
}

void vcl_family_forecast(const vcl_uses *uses, uint64_t signature, uint32_t devices,
                         const double *run, int imposed, vcl_books *books) {
    *books = (vcl_books){.devices = devices, .birth = vcl_history_tick()};
    open_books(uses, signature, books);
    forgive(books);
    FOR_EACH_DEVICE (device, devices) {
        books->latest[device] = world_seconds(uses, books, run, device);
        books->total[device] += books->latest[device];
        books->lag[device] += books->latest[device];
    }
    int home = imposed && fits(books, imposed) ? imposed : leader_of(uses, books);
    books->has_moved &= home == books->home;
    books->home = home;
}

static void link_member(vcl_family *family, vcl_storage *storage) {
    storage->family = family;
    storage->previous_kin = NULL;
    storage->next_kin = family->members;
    if (family->members)
        family->members->previous_kin = storage;
    family->members = storage;
    family->member_count++;
}

static void add_origin(vcl_family *family, uint64_t origin) {
    for (int i = 0; i < family->origin_count; i++)
        if (family->origins[i] == origin)
            return;
    if (family->origin_count < MOST_ORIGINS)
        family->origins[family->origin_count++] = origin;
}

static void absorb(vcl_family *family, vcl_family *other) {
    for (vcl_storage *member = other->members, *next; member; member = next) {
        next = member->next_kin;
        link_member(family, member);
    }
    for (int i = 0; i < other->origin_count; i++)
        add_origin(family, other->origins[i]);
    free(other);
}

/* The family with the most members, or a new one. NULL if nothing can join. */
static vcl_family *survivor(const vcl_uses *uses, uint64_t signature) {
    vcl_family *family = NULL;
    bool has_joiner = false;
    for (int i = 0; i < uses->count; i++) {
        vcl_family *other = uses->items[i].storage->family;
        has_joiner |= !vcl_storage_is_tied_to_host(uses->items[i].storage);
        if (other && (!family || other->member_count > family->member_count))
            family = other;
    }
    /* Failure is harmless, so it must not use up one that a test has injected. */
    if (!family && has_joiner && (family = calloc(1, sizeof *family)))
        add_origin(family, origin_of(uses, signature));
    return family;
}

void vcl_family_record(const vcl_uses *uses, uint64_t signature, const double *run,
                       const vcl_books *books) {
    FOR_EACH_DEVICE (device, books->devices)
        worlds[device] += books->latest[device];
    vcl_family *family = latest = survivor(uses, signature);
    if (!family)
        return;
    family->books = *books;
    uint32_t places = 0;
    FOR_EACH_DEVICE (device, books->devices)
        places |= run[device] < INFINITY ? vcl_machine_place(device) : 0;
    for (int i = 0; i < uses->count; i++) {
        vcl_storage *storage = uses->items[i].storage;
        if (storage->family && storage->family != family)
            absorb(family, storage->family);
        if (vcl_storage_is_tied_to_host(storage))
            continue;
        if (!storage->family)
            link_member(family, storage);
        bool is_written = uses->items[i].is_written;
        storage->supposed = places | (is_written ? 0 : storage->supposed);
        storage->is_unread = places != VCL_ON_HOST && (is_written || storage->is_unread);
    }
}

const double *vcl_family_worlds(void) {
    return worlds;
}

static void charge_downloads(vcl_books *books, int64_t bytes) {
    FOR_EACH_DEVICE (device, books->devices) {
        double seconds = vcl_uses_download_seconds(device, bytes);
        books->total[device] += seconds;
        books->lag[device] += seconds;
        worlds[device] += seconds;
    }
}

void vcl_family_note_read(vcl_storage *storage, int64_t bytes) {
    if (!storage->is_unread)
        return;
    charge_downloads(&storage->family->books, bytes);
    storage->is_unread = bytes < storage->bytes;
}

void vcl_family_note_wait(void) {
    if (latest)
        charge_downloads(&latest->books, 0);
    latest = NULL;
}

static void leave_omens(const vcl_family *family) {
    const vcl_books *books = &family->books;
    int winner = 0;
    double least = WINNING_SHARE * books->total[0];
    FOR_EACH_DEVICE (device, books->devices) {
        if (books->total[device] < least) {
            least = books->total[device];
            winner = device;
        }
    }
    for (int i = 0; i < family->origin_count; i++) {
        omen *known = omen_for(family->origins[i]);
        bool repeats = known->origin == family->origins[i] && known->device == winner;
        *known = (omen){family->origins[i], winner, repeats ? WINS_TO_TRUST : 1};
    }
}

void vcl_family_leave(vcl_storage *storage) {
    vcl_family *family = storage->family;
    if (!family)
        return;
    *(storage->previous_kin ? &storage->previous_kin->next_kin : &family->members) =
        storage->next_kin;
    if (storage->next_kin)
        storage->next_kin->previous_kin = storage->previous_kin;
    storage->family = NULL;
    storage->supposed = 0;
    storage->is_unread = false;
    family->books.bytes -= storage->bytes;
    if (--family->member_count > 0)
        return;
    leave_omens(family);
    latest = latest == family ? NULL : latest;
    free(family);
}

void vcl_family_clear_omens(void) {
    memset(omens, 0, sizeof omens);
}

#include "backends/opencl/parameters.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/store.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789._"
/* Named for the release that introduced it. Changing it hides all the tuning that users have. */
#define FORMAT "0.1.0"

static struct {
    atomic_int count;
    vcl_cl_setting settings[VCL_CL_MAX_PARAMETERS];
} tables[VCL_MAX_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int vcl_cl_parameter(const vcl_cl_device *device, const char *name, int fallback) {
    int number = vcl_cl_device_number(device);
    if (tables[number].count == 0 || !vcl_cl_context_is_usable())
        return fallback;
    int value = fallback;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < tables[number].count; i++)
        if (strcmp(tables[number].settings[i].name, name) == 0)
            value = tables[number].settings[i].value;
    pthread_mutex_unlock(&lock);
    return value;
}

int vcl_cl_parameters_list(const vcl_cl_device *device,
                           vcl_cl_setting settings[VCL_CL_MAX_PARAMETERS]) {
    int number = vcl_cl_device_number(device);
    pthread_mutex_lock(&lock);
    int count = tables[number].count;
    memcpy(settings, tables[number].settings, (size_t)count * sizeof *settings);
    pthread_mutex_unlock(&lock);
    return count;
}

vcl_status vcl_cl_parameters_replace(const vcl_cl_device *device, const vcl_cl_setting *settings,
                                     int count) {
    for (int i = 0; i < count; i++) {
        const char *name = settings[i].name;
        if (!*name || name[strspn(name, NAME_LETTERS)] != '\0' || settings[i].value < 0)
            return vcl_fail(VCL_VALUE_ERROR, "'%s' = %d is not a valid tuning parameter", name,
                            settings[i].value);
    }
    int number = vcl_cl_device_number(device);
    pthread_mutex_lock(&lock);
    memcpy(tables[number].settings, settings, (size_t)count * sizeof *settings);
    tables[number].count = count;
    pthread_mutex_unlock(&lock);
    return VCL_OK;
}

static vcl_status write_key(const vcl_cl_device *device, vcl_text *key) {
    vcl_text_append(key, "device %s\ndriver %s\nversion %s\n", device->base.name,
                    device->base.driver, FORMAT);
    return vcl_text_status(key);
}

vcl_status vcl_cl_parameters_save(const vcl_cl_device *device) {
    vcl_cl_setting settings[VCL_CL_MAX_PARAMETERS];
    int count = vcl_cl_parameters_list(device, settings);
    vcl_text key = {0}, lines = {0};
    vcl_text_append(&lines, "\n");
    for (int i = 0; i < count; i++)
        vcl_text_append(&lines, "%s %d\n", settings[i].name, settings[i].value);
    vcl_status status = write_key(device, &key);
    if (status == VCL_OK)
        status = vcl_text_status(&lines);
    if (status == VCL_OK)
        status = vcl_store_write(VCL_STORE_TUNING, key.data, lines.data, lines.length);
    vcl_text_free(&key);
    vcl_text_free(&lines);
    return status;
}

static bool parse_line(const char *line, vcl_cl_setting *setting) {
    size_t length = strspn(line, NAME_LETTERS);
    if (length == 0 || length >= sizeof setting->name || line[length] != ' ')
        return false;
    char *end = NULL;
    long value = strtol(line + length, &end, 10);
    if (end == line + length || *end != '\0' || value < 0 || value > INT_MAX)
        return false;
    *setting = (vcl_cl_setting){.value = (int)value};
    memcpy(setting->name, line, length);
    return true;
}

void vcl_cl_parameters_load(const vcl_cl_device *device) {
    vcl_text key = {0};
    size_t bytes = 0;
    char *lines = write_key(device, &key) == VCL_OK
                      ? vcl_store_read(VCL_STORE_TUNING, key.data, &bytes)
                      : NULL;
    vcl_text_free(&key);
    if (!lines)
        return;
    vcl_cl_setting settings[VCL_CL_MAX_PARAMETERS];
    int count = 0;
    char *rest = NULL;
    for (const char *line = strtok_r(lines, "\n", &rest); line && count < VCL_CL_MAX_PARAMETERS;
         line = strtok_r(NULL, "\n", &rest))
        count += parse_line(line, &settings[count]);
    free(lines);
    (void)vcl_cl_parameters_replace(device, settings, count);
}

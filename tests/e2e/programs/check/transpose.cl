// The twins of the transposes in tiles.cu, and kernels that need more than clang and libclc give.
kernel void transpose_direct(global const float *in, global float *out, int n)
{
    int x = get_group_id(0) * 32 + get_local_id(0), y = get_group_id(1) * 32 + get_local_id(1);
    for (int j = 0; j < 32; j += 8)
        out[x * n + y + j] = in[(y + j) * n + x];
}

kernel __attribute__((reqd_work_group_size(32, 8, 1))) void
transpose_tiled(global const float *in, global float *out, int n, local float *tile)
{
    int tx = get_local_id(0), ty = get_local_id(1), bx = get_group_id(0) * 32, by = get_group_id(1) * 32;
    for (int j = 0; j < 32; j += 8)
        tile[(ty + j) * 32 + tx] = in[(by + ty + j) * n + bx + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 32; j += 8)
        out[(bx + ty + j) * n + by + tx] = tile[tx * 32 + ty + j];
}

kernel void tone(global float4 *pixels, constant float *gains)
{
    size_t i = get_global_id(0) - get_global_offset(0);
    pixels[i] = native_powr(pixels[i], gains[get_work_dim()]) + native_sin(pixels[i].x);
    if (pixels[i].x < -100)
        printf("odd pixel %d\n", (int)i);
}

#ifdef IMAGES
kernel void blank(write_only image2d_t image)
{
    write_imagef(image, (int2)(get_global_id(0), get_global_id(1)), 0);
}
#endif
